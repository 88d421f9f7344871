#pragma once

#include <string>

#include "ir/graph.hpp"

namespace ingot::ir {

// One live node a line, numbered from 0, and then the results.
std::string to_string(const Graph& graph);

// The results as nested expressions without types, such as "y = relu(add(x, 1))". For small graphs.
std::string to_expressions(const Graph& graph);

std::string_view to_string(Role role);

}  // namespace ingot::ir
