// Sparse products, for those who need one whether or not it is faster.
#pragma once

#include "passes/graph/rewrite.hpp"

namespace ingot::passes {

// `matmul(multi_hot(i), w)` as the sum of w's active rows.
Replacement sum_active_rows(Value root);

}  // namespace ingot::passes
