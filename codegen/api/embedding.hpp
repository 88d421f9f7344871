// Weights as part of the generated source.
#pragma once

#include "codegen/api/interface.hpp"
#include "codegen/cpp/text.hpp"
#include "codegen/emit.hpp"

namespace ingot::codegen {

// A new State starts with the embedded values of its learned members, so that nobody can forget to load them.
bool starts_embedded(const ir::Declaration& state);
// The name, in the namespace `embedded`, of the array with a member's bytes.
std::string embedded_array(const Record& state, const ir::Declaration& member);
void declare_embedded_state(Text& text, const Record& state);

void declare_embedded(Text& text, const GraphInterface& graph);
// The bytes are string literals, which every compiler, object format and build cache takes, and which compile
// many times faster than lists of numbers.
void append_embedded(std::string& source, const GraphInterface& graph, const Weights& weights);

}  // namespace ingot::codegen
