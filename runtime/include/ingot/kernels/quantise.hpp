// From floats to bytes, as quantised models do after each layer.
#pragma once

#include "ingot/kernels/math.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// cast<To>(round(x / scale) + zero), for a positive scale of no extreme size and a zero that To holds.
// Dividing takes longer than all the rest. A product with the reciprocal, corrected by its exact remainder,
// is the same correctly rounded quotient (Brisebarre, Muller and Raina, 2004), unless x is infinite.
template <class To, int W>
INGOT_INLINE Vec<To, W> quantise(Vec<float, W> x, float scale, float zero) {
#if defined(__FMA__) && INGOT_COMPRESSES
  using V = Vec<float, W>;
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_signed_v<To>) x = where(x == x, x, -zero * scale);
  // NaN becomes the least value, which is right if that is 0.
  x = detail::smaller<V>(detail::larger<V>(x, (Limits::min() - zero) * scale),
                         (Limits::max() - zero) * scale);
  const V guess = x * (1 / scale), quotient = fma(fma(guess, -scale, x), 1 / scale, guess);
  const auto nearest = [](Batch<float> part) {
#if INGOT_AVX512
    return to_batch<std::int32_t>(_mm512_cvtps_epi32(part));
#else
    return to_batch<std::int32_t>(_mm256_cvtps_epi32(part));
#endif
  };
  return narrow<To>(by_part<Vec<std::int32_t, W>>(nearest, quotient) + static_cast<std::int32_t>(zero));
#else
  return cast<To>(round(x / scale) + zero);
#endif
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
