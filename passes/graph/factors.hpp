// Constant factors, for the rewrites that merge or move them.
#pragma once

#include <cmath>

#include "ir/graph/match.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {

struct Scaled {
  Value x;
  double factor;
};

// Matches a float times a splat, in either order. A negation has the factor -1.
inline std::optional<Scaled> as_scaled(Value root) {
  if (!is_real(root.dtype())) return std::nullopt;
  Value x;
  if (match(root, is::neg(x))) return Scaled{x, -1};
  if (Number factor; match(root, is::mul.either_way(x, is::splat(factor)))) return Scaled{x, factor.real()};
  return std::nullopt;
}

// Whether a factor that a rewrite has computed neither overflows nor vanishes, even in f32.
inline bool is_safe_factor(double factor) { return std::isnormal(static_cast<float>(factor)); }

}  // namespace ingot::passes
