// Weights as part of the generated source.
#pragma once

#include "codegen/emit.hpp"
#include "codegen/interface.hpp"
#include "codegen/text.hpp"

namespace ingot::codegen {

void declare_embedded(Text& text, const GraphInterface& graph);
// The bytes are string literals, which every compiler, object format and build cache takes, and which compile
// many times faster than lists of numbers.
void append_embedded(std::string& source, const GraphInterface& graph, const Weights& weights);

}  // namespace ingot::codegen
