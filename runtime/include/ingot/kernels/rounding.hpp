// Rounding Vecs to whole numbers.
#pragma once

#include "ingot/kernels/arithmetic.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The numbers are x86's.
enum Direction : std::uint8_t { to_nearest = 0, downwards = 1, upwards = 2, to_zero = 3 };

template <Direction Way, class T>
INGOT_INLINE Batch<T> whole(Batch<T> x) {
  [[maybe_unused]] constexpr bool is_single = std::is_same_v<T, float>;
  [[maybe_unused]] constexpr int quietly = int{Way} | 8;
#if defined(__AVX512F__)
  if constexpr (is_single) return _mm512_roundscale_ps(x.data, quietly);
  if constexpr (!is_single) return _mm512_roundscale_pd(x.data, quietly);
#elif defined(__AVX__)
  if constexpr (is_single) return _mm256_round_ps(x.data, quietly);
  if constexpr (!is_single) return _mm256_round_pd(x.data, quietly);
#elif defined(__SSE4_1__)
  if constexpr (is_single) return _mm_round_ps(x.data, quietly);
  if constexpr (!is_single) return _mm_round_pd(x.data, quietly);
#elif INGOT_NEON
  if constexpr (is_single) {
    return Way == to_nearest  ? vrndnq_f32(x.data)
           : Way == downwards ? vrndmq_f32(x.data)
           : Way == upwards   ? vrndpq_f32(x.data)
                              : vrndq_f32(x.data);
  } else {
    return Way == to_nearest  ? vrndnq_f64(x.data)
           : Way == downwards ? vrndmq_f64(x.data)
           : Way == upwards   ? vrndpq_f64(x.data)
                              : vrndq_f64(x.data);
  }
#else
  // From `large` on there are no fractions, so adding it rounds to the nearest. The result has the sign of x.
  constexpr T large = 1 / std::numeric_limits<T>::epsilon();
  const Vec<T> given(x), size = abs(given);
  const Vec<T> nearest = where(size < large, Vec<T>(rounded((size + large).part[0])) - large, size);
  const Vec<T> inner = nearest - cast<T>(nearest > size), outer = nearest + cast<T>(nearest < size);
  const Vec<T> chosen = Way == to_nearest ? nearest
                        : Way == to_zero  ? inner
                                          : where(Way == upwards ? given > T{0} : given < T{0}, outer, inner);
  using Bits = Native<SignedOfSize<sizeof(T)>>;
  return to_batch<T>(Bits(chosen.part[0].data) | (Bits(x.data) ^ Bits(size.part[0].data)));
#endif
}

template <Direction Way, class T, int W>
INGOT_INLINE Vec<T, W> to_whole(Vec<T, W> x) {
  if constexpr (std::is_floating_point_v<T>) {
    return by_part<Vec<T, W>>([](Batch<T> part) INGOT_INLINE_LAMBDA { return whole<Way>(part); }, x);
  } else {
    return x;
  }
}

}  // namespace detail

template <class T, int W>
INGOT_INLINE Vec<T, W> floor(Vec<T, W> x) {
  return detail::to_whole<detail::downwards>(x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> ceil(Vec<T, W> x) {
  return detail::to_whole<detail::upwards>(x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> trunc(Vec<T, W> x) {
  return detail::to_whole<detail::to_zero>(x);
}

// Halves go to the even neighbour.
template <class T, int W>
INGOT_INLINE Vec<T, W> round(Vec<T, W> x) {
  return detail::to_whole<detail::to_nearest>(x);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
