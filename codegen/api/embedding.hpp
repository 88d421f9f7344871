// Weights as part of the program. They are in a file beside the source, which the assembler takes in as it
// is.
#pragma once

#include "codegen/api/interface.hpp"
#include "codegen/cpp/text.hpp"
#include "codegen/emit.hpp"

namespace ingot::codegen {

// A new State starts with the embedded values of its learned members, so that nobody can forget to load them.
bool starts_embedded(const ir::Declaration& state);
// The name, in the namespace `embedded`, of the function that gives a member's bytes.
std::string embedded_bytes(const Record& state, const ir::Declaration& member);
void declare_embedded_state(Text& text, const Record& state);

void declare_embedded(Text& text, const GraphInterface& graph, Embeds embeds);
void define_embedded(Text& text, const GraphInterface& graph, const Embedded& embedded);
// The contents of the embedded file: a Params or a Prepared as it lies in memory, and then members of State.
Pieces embedded_file(const GraphInterface& graph, const Embedded& embedded);

}  // namespace ingot::codegen
