// Finds the tensors over (..., query, key) that only tell whether a key lies in a query's future, however
// they are written.
#pragma once

#include "passes/graph/rewrite.hpp"

namespace ingot::passes {

// Element (..., i, j) is `seen` where j <= i + lead, and else `unseen`.
struct CausalMask {
  Dim lead = 0;
  double seen = 1, unseen = 0;
};

std::optional<CausalMask> causal_mask_of(Value x);

}  // namespace ingot::passes
