// An activation and a loss that Ingot lacks. Ingot works out their gradients.
#pragma once

#include <cmath>

namespace ops {

// Suits periodic data.
inline float snake(float x) { return x + std::sin(x) * std::sin(x); }

// Quadratic near the target and linear beyond, so that an outlier pulls no harder than a near miss.
inline float huber(float prediction, float target) {
  constexpr float knee = 0.1F;
  const float gap = std::abs(prediction - target);
  if (gap < knee) return 0.5F * gap * gap;
  return knee * (gap - 0.5F * knee);
}

}  // namespace ops
