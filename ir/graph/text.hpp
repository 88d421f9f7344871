// A Graph as text, which reads back as the same graph. Each line is a range, a node or a result:
//
//   dim batch = 1:8
//   %0: f32[batch,4] = argument() role=input name="x"
//   %1: f32[batch,2] = slice(%0) axis=1 start=0 step=2  ; "y"
//   output "y" = %1
//
// After the semicolon comes the node's origin. The batch needs no line if it has its default range. Lines
// that start with // are comments.
#pragma once

#include <array>

#include "ir/graph/graph.hpp"

namespace ingot::ir {

inline constexpr std::array<std::string_view, 10> role_names = {
    "", "input", "param", "state", "output", "loss", "update", "param_grad", "input_grad", "row_marks"};
inline std::string_view to_string(Role role) { return role_names.at(static_cast<std::size_t>(role)); }

// The nodes that the results need, numbered from 0, and then the results.
std::string to_string(const Graph& graph);
// One node's line, with the graph's own numbers and without its origin.
std::string to_string(const Graph& graph, NodeId id);
std::string to_string(const Result& result);

}  // namespace ingot::ir
