#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// Appends the gradient of sum(y * upstream) for each value in `wrt`, by reverse-mode differentiation.
Values gradients(Value y, Value upstream, const Values& wrt);

// For each node, whether a gradient flows back to it from y: along floats, and not through `stop_gradient`.
std::vector<bool> reached_by_gradient(Value y);

}  // namespace ingot::ir
