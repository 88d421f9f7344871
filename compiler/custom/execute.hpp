// Runs a function on graph values, which leaves its work behind as nodes.
#pragma once

#include "compiler/custom/syntax.hpp"
#include "ir/graph/graph.hpp"

namespace ingot::custom {

// The arguments have one shape, and the types of the function's parameters.
ir::Value execute(const Function& function, const ir::Values& arguments);

}  // namespace ingot::custom
