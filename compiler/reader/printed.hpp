// Reads a Graph in the form that ir/graph/text.hpp prints.
#pragma once

#include "ir/graph/text.hpp"

namespace ingot::compiler {

// Whether the text starts as a printed Graph does.
bool is_printed_graph(std::string_view text);
// Throws an Error with a place in `file` where the text is malformed, or its graph does not verify.
ir::Graph parse_printed_graph(std::string_view text, const std::string& file);

}  // namespace ingot::compiler
