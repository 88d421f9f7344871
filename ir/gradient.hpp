#pragma once

#include "ir/graph.hpp"

namespace ingot::ir {

// Reverse-mode differentiation. Appends to the graph the gradient of sum(y * upstream) for each value in
// `wrt`.
Values gradients(Value y, Value upstream, const Values& wrt);

}  // namespace ingot::ir
