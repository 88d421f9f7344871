// The parts of the API that a graph with dims has: their struct, and how each call finds their values.
#pragma once

#include "codegen/api/interface.hpp"

namespace ingot::codegen {

// A range's place among the module's, and so in `Dims`.
Index number_of(const ir::Module& module, const std::string& range);
// The name in tensor files of a range's value that a State holds.
std::string stored_dim_name(std::string_view range);
// The ranges whose values are in the State.
std::vector<ir::Symbol> state_ranges(const ir::Module& module);

void declare_dims(Text& text, const GraphInterface& graph);
void declare_output_shapes(Text& text, const EntryInterface& entry);
// In the namespace `table`: the ranges, with their messages.
void define_dim_rules(Text& text, const GraphInterface& graph);

// Writes the code that declares `dims`, or returns a failed Status if they cannot be known or used. The
// function must have declared its `call`.
void write_finding(Text& text, const EntryInterface& entry, const ir::Function& function);
// Writes the code that records the dims which later calls need, once this call has succeeded.
void write_handing_on(Text& text, const EntryInterface& entry, const ir::Function& function);

}  // namespace ingot::codegen
