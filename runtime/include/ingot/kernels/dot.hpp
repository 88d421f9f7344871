// Integer dot products within 32-bit lanes: intrinsics where a set has them, beside a portable version.
#pragma once

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#endif

#include "ingot/kernels/intrinsics.hpp"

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
  if constexpr (std::is_unsigned_v<T> && Position == 0) return Bits(x.data) & std::numeric_limits<T>::max();
  return Bits(Extended(Bits(x.data) << (spare - 8 * sizeof(T) * Position)) >> spare);
}

// Narrow integers as the 32-bit lanes that they fill: a register of them, its first lanes, or one lane's in
// all.
template <class T>
INGOT_INLINE Batch<std::int32_t> load_words(const T* from) {
  return to_batch<std::int32_t>(Batch<T>::load(from).data);
}

template <class T>
INGOT_INLINE Batch<std::int32_t> load_first_words(const T* from, int count) {
#if INGOT_AVX512 || (defined(__AVX2__) && !defined(__AVX512F__))
  return load_first(reinterpret_cast<const std::int32_t*>(from), count);  // a masked load, at any alignment
#else
  Batch<std::int32_t> words = broadcast(std::int32_t{0});
  __builtin_memcpy(&words.data, from, count * sizeof(std::int32_t));
  return words;
#endif
}

template <class T>
INGOT_INLINE Batch<std::int32_t> repeated_word(const T* from) {
  std::int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return broadcast(word);
}

// The even or the odd bytes of each lane, as 16-bit integers.
template <class T, int Parity>
INGOT_INLINE Batch<std::int32_t> widened_bytes(Batch<std::int32_t> x) {
  return to_batch<std::int32_t>(field<T, Parity, std::int16_t>(x));
}

// GCC 12 keeps a loop's sums twice, and so spills them, where their intrinsic casts between vector types.
#if defined(__AVX512VNNI__)
#define INGOT_ADD_IN_PLACE(instruction, sum, a, b) \
  __asm__(instruction " {%2, %1, %0|%0, %1, %2}" : "+v"((sum).data) : "v"((a).data), "v"((b).data))
#elif defined(__AVXVNNI__) && !defined(__AVX512F__)
#define INGOT_ADD_IN_PLACE(instruction, sum, a, b) \
  __asm__("%{vex%} " instruction " {%2, %1, %0|%0, %1, %2}" : "+x"((sum).data) : "x"((a).data), "x"((b).data))
#endif

// Whether a sum goes through the multiplier, and so waits for it at each step.
#if defined(INGOT_ADD_IN_PLACE)
inline constexpr bool dots_are_fused = true;
#else
inline constexpr bool dots_are_fused = false;
#endif

INGOT_INLINE Batch<std::int32_t> add_to_sum(Batch<std::int32_t> sum, Batch<std::int32_t> terms) {
#if defined(__AVX2__) && (defined(__AVX512BW__) || !defined(__AVX512F__))
  __asm__("vpaddd {%1, %0, %0|%0, %0, %1}" : "+v"(sum.data) : "v"(terms.data));  // for the same reason
  return sum;
#else
  return to_batch<std::int32_t>(Native<std::uint32_t>(sum.data) + Native<std::uint32_t>(terms.data));
#endif
}

INGOT_INLINE Batch<std::int32_t> add_short_dot(Batch<std::int32_t> sum, Batch<std::int32_t> a,
                                               Batch<std::int32_t> b) {
  using std::int16_t, std::int32_t;
#if defined(INGOT_ADD_IN_PLACE)
  INGOT_ADD_IN_PLACE("vpdpwssd", sum, a, b);
  return sum;
#elif defined(__AVX512BW__)
  return add_to_sum(sum, _mm512_madd_epi16(a, b));
#elif defined(__AVX2__) && !defined(__AVX512F__)
  return add_to_sum(sum, _mm256_madd_epi16(a, b));
#elif defined(__SSE2__) && !defined(__AVX__)
  return add_to_sum(sum, _mm_madd_epi16(a, b));
#elif INGOT_NEON
  const auto x = int16x8_t(a.data), y = int16x8_t(b.data);
  return add_to_sum(sum, vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
  return add_to_sum(sum, to_batch<int32_t>(field<int16_t, 0, int32_t>(a) * field<int16_t, 0, int32_t>(b) +
                                           field<int16_t, 1, int32_t>(a) * field<int16_t, 1, int32_t>(b)));
#endif
}

// The instructions for bytes. `takes` says whether one is exact for these types: x86's older instruction
// saturates, unless the sums of neighbouring products are known to fit 16 bits.
template <class TA, class TB, bool PairsFit>
struct ByteDot {
  using Sum = Batch<std::int32_t>;
  static constexpr bool signs_differ = std::is_signed_v<TA> != std::is_signed_v<TB>;

#if defined(__ARM_FEATURE_DOTPROD)
  static constexpr bool takes = true;
#elif defined(INGOT_ADD_IN_PLACE)
  static constexpr bool takes = signs_differ;
#elif defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__))
  static constexpr bool takes = signs_differ && PairsFit;
#else
  static constexpr bool takes = false;
#endif

  // Where the signs differ, `a` is the unsigned one.
  INGOT_INLINE static Sum add(Sum sum, [[maybe_unused]] Sum a, [[maybe_unused]] Sum b) {
#if defined(__ARM_FEATURE_DOTPROD)
    if constexpr (signs_differ) {
#if defined(__ARM_FEATURE_MATMUL_INT8)
      return vusdotq_s32(sum, uint8x16_t(a.data), int8x16_t(b.data));
#else
      // a·b = (a − 128)·b − (−128)·b, and rows share the second product.
      const int8x16_t lowest = vdupq_n_s8(-128);
      return vsubq_s32(vdotq_s32(sum, veorq_s8(int8x16_t(a.data), lowest), int8x16_t(b.data)),
                       vdotq_s32(vdupq_n_s32(0), lowest, int8x16_t(b.data)));
#endif
    } else if constexpr (std::is_signed_v<TA>) {
      return vdotq_s32(sum, int8x16_t(a.data), int8x16_t(b.data));
    } else {
      return int32x4_t(vdotq_u32(uint32x4_t(sum.data), uint8x16_t(a.data), uint8x16_t(b.data)));
    }
#elif defined(INGOT_ADD_IN_PLACE)
    INGOT_ADD_IN_PLACE("vpdpbusd", sum, a, b);
    return sum;
#elif defined(__AVX512BW__)
    return add_short_dot(sum, _mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1));
#elif defined(__AVX2__) && !defined(__AVX512F__)
    return add_short_dot(sum, _mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1));
#else
    return sum;
#endif
  }
};

#undef INGOT_ADD_IN_PLACE

// Adds to each lane of `sum` the products of the TAs in that lane of `a` with the TBs in that of `b`. It is
// exact but for wrapping.
template <class TA, class TB, bool PairsFit = false>
INGOT_INLINE Batch<std::int32_t> add_dot(Batch<std::int32_t> sum, Batch<std::int32_t> a,
                                         Batch<std::int32_t> b) {
  using Bytes = ByteDot<TA, TB, PairsFit>;
  if constexpr (sizeof(TA) == 2) {
    return add_short_dot(sum, a, b);
  } else if constexpr (Bytes::takes) {
    return std::is_signed_v<TA> ? Bytes::add(sum, b, a) : Bytes::add(sum, a, b);
  } else {
    return add_short_dot(add_short_dot(sum, widened_bytes<TA, 0>(a), widened_bytes<TB, 0>(b)),
                         widened_bytes<TA, 1>(a), widened_bytes<TB, 1>(b));
  }
}

// The same for one lane. A Cortex-M4 multiplies two pairs of 16 bits at once, and spreads bytes into such
// pairs.
template <class TA, class TB>
INGOT_INLINE std::int32_t add_word_dot(std::int32_t sum, std::int32_t a, std::int32_t b) {
#ifdef __ARM_FEATURE_SIMD32
  if constexpr (sizeof(TA) == 2) return __smlad(a, b, sum);
  const auto pair = []<class T>(T /*element*/, std::uint32_t word) -> std::int32_t {
    return std::is_signed_v<T> ? __sxtb16(word) : __uxtb16(word);
  };
  return __smlad(pair(TA{}, a >> 8), pair(TB{}, b >> 8), __smlad(pair(TA{}, a), pair(TB{}, b), sum));
#else
#pragma GCC unroll 4
  for (std::size_t shift = 0; shift < 32; shift += 8 * sizeof(TA))
    sum = scalar::add<std::int32_t>(sum, static_cast<TA>(a >> shift) * static_cast<TB>(b >> shift));
  return sum;
#endif
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
