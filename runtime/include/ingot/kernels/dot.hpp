// Integer dot products within 32-bit lanes: intrinsics where a set has them, beside a portable version.
#pragma once

#include "ingot/kernels/simd.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// How many neighbouring terms of a product one step takes: as many as fill a lane of the sum.
template <class TA, class TB, class TC>
inline constexpr int dot_group = std::is_same_v<TC, std::int32_t> && sizeof(TA) == sizeof(TB) ? 4 / sizeof(TB)
                                                                                              : 1;

// Element `Position` of those of type T in each lane of type Lane, widened to the lane.
template <class T, int Position, class Lane>
INGOT_INLINE Native<std::make_unsigned_t<Lane>> field(Batch<std::int32_t> x) {
  using Bits = Native<std::make_unsigned_t<Lane>>;
  using Extended = std::conditional_t<std::is_signed_v<T>, Native<Lane>, Bits>;
  constexpr int spare = 8 * (sizeof(Lane) - sizeof(T));
  return Bits(Extended(Bits(x.data) << (spare - 8 * sizeof(T) * Position)) >> spare);
}

// Adds to each lane of `sum` the products of the TAs in that lane of `a` with the TBs in that of `b`. It is
// exact but for wrapping, which rules out x86's saturating product of bytes.
template <class TA, class TB>
INGOT_INLINE Batch<std::int32_t> add_dot(Batch<std::int32_t> sum, Batch<std::int32_t> a,
                                         Batch<std::int32_t> b) {
  using std::int16_t, std::int32_t;
  if constexpr (sizeof(TA) == 2) {
#if defined(__AVX512VNNI__)
    return _mm512_dpwssd_epi32(sum, a, b);
#elif defined(__AVX512BW__)
    return _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
#elif defined(__AVX2__) && !defined(__AVX512F__)
    return _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
#elif defined(__SSE2__) && !defined(__AVX__)
    return _mm_add_epi32(sum, _mm_madd_epi16(a, b));
#else
    return to_batch<int32_t>(Native<std::uint32_t>(sum.data) +
                             field<TA, 0, int32_t>(a) * field<TB, 0, int32_t>(b) +
                             field<TA, 1, int32_t>(a) * field<TB, 1, int32_t>(b));
#endif
  } else {
#if defined(__AVX512VNNI__)
    if constexpr (std::is_unsigned_v<TA> && std::is_signed_v<TB>) return _mm512_dpbusd_epi32(sum, a, b);
    if constexpr (std::is_signed_v<TA> && std::is_unsigned_v<TB>) return _mm512_dpbusd_epi32(sum, b, a);
#elif defined(__AVXVNNI__) && !defined(__AVX512F__)
    if constexpr (std::is_unsigned_v<TA> && std::is_signed_v<TB>) return _mm256_dpbusd_avx_epi32(sum, a, b);
    if constexpr (std::is_signed_v<TA> && std::is_unsigned_v<TB>) return _mm256_dpbusd_avx_epi32(sum, b, a);
#endif
    const auto even = add_dot<int16_t, int16_t>(sum, to_batch<int32_t>(field<TA, 0, int16_t>(a)),
                                                to_batch<int32_t>(field<TB, 0, int16_t>(b)));
    return add_dot<int16_t, int16_t>(even, to_batch<int32_t>(field<TA, 1, int16_t>(a)),
                                     to_batch<int32_t>(field<TB, 1, int16_t>(b)));
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
