// Lanes of f16 and bf16, and their conversions from and to float.
#pragma once

#include "ingot/kernels/vec.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// The narrow floats that make one register of floats.
using NarrowBits = Native<std::uint16_t, lanes<float>>;

// Each part is half a register, so that a conversion can read it straight from memory.
template <Narrow T, int W>
struct Vec<T, W> {
  using Element = T;
  static constexpr int width = W;
  static constexpr int parts = registers_for<float, W>;

  Vec() = default;
  INGOT_INLINE Vec(T scalar) : Vec(Vec<Stored<T>, W>(static_cast<Stored<T>>(scalar.bits))) {}

  INGOT_INLINE explicit Vec(Vec<Stored<T>, W> stored) {
    constexpr Sequence<lanes<float>> each;
#pragma GCC unroll 8
    for (int i = 0; i < parts; ++i)
      part[i] = i % 2 == 0 ? half<0>(stored.part[i / 2], each) : half<lanes<float>>(stored.part[i / 2], each);
  }

  // The same bits as integers, in whole registers.
  [[nodiscard]] INGOT_INLINE Vec<Stored<T>, W> stored() const {
    Vec<Stored<T>, W> result;
#pragma GCC unroll 8
    for (int i = 0; i < result.parts; ++i)
      result.part[i] = joined(part[2 * i], part[(2 * i + 1) % parts], Sequence<lanes<T>>{});
    return result;
  }

  NarrowBits part[parts];

 private:
  template <int First, int... Lane>
  INGOT_INLINE static NarrowBits half(Batch<Stored<T>> x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return NarrowBits(__builtin_shufflevector(to_native(x), to_native(x), (First + Lane)...));
  }

  template <int... Lane>
  INGOT_INLINE static Batch<Stored<T>> joined(NarrowBits low, NarrowBits high,
                                              std::integer_sequence<int, Lane...> /*lanes*/) {
    return to_batch<Stored<T>>(__builtin_shufflevector(low, high, Lane...));
  }
};

namespace detail {

using FloatBits = Native<std::uint32_t>;

inline constexpr std::uint32_t float_infinity_bits = 0x7F800000;
inline constexpr std::uint32_t f16_rebias = (127 - f16::bias) << 23U;
inline constexpr std::uint32_t f16_shift = 23 - f16::fraction_bits;

// GCC 12 would take four instructions for __builtin_convertvector.
INGOT_INLINE FloatBits zero_extended(NarrowBits x) {
#if defined(__AVX512F__)
  return FloatBits(_mm512_maskz_cvtepu16_epi32(0xFFFF, __m256i(x)));
#elif defined(__AVX2__)
  return FloatBits(_mm256_cvtepu16_epi32(__m128i(x)));
#elif INGOT_NEON
  return FloatBits(vmovl_u16(uint16x4_t(x)));
#else
  return __builtin_convertvector(x, FloatBits);
#endif
}

INGOT_INLINE Batch<float> to_floats(NarrowBits x, bf16 /*format*/) {
  return to_batch<float>(zero_extended(x) << 16U);
}

INGOT_INLINE Batch<float> to_floats(NarrowBits x, f16 /*format*/) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xFFFF, __m256i(x));
#elif defined(__F16C__)
  return _mm256_cvtph_ps(__m128i(x));
#elif INGOT_NEON
  return vcvt_f32_f16(float16x4_t(x));
#else
  // A subnormal number is converted as an integer, since the kernels would flush it as a denormal float.
  const auto bits = zero_extended(x);
  const FloatBits magnitude = bits & (f16::sign_bit - 1);
  const FloatBits moved = magnitude << f16_shift;
  const auto subnormal = __builtin_convertvector(Native<std::int32_t>(magnitude), Native<float>) * 0x1p-24F;
  const FloatBits normal = magnitude >= f16::infinity_bits ? moved | float_infinity_bits : moved + f16_rebias;
  const FloatBits wide = magnitude >> f16::fraction_bits == 0 ? FloatBits(subnormal) : normal;
  return to_batch<float>(wide | (bits & f16::sign_bit) << 16U);
#endif
}

// x / 2^Count, to the nearest and with ties to even.
template <std::uint32_t Count>
INGOT_INLINE FloatBits without_last_bits(FloatBits x) {
  return (x + ((1U << (Count - 1)) - 1) + (x >> Count & 1U)) >> Count;
}

INGOT_INLINE NarrowBits from_floats(Batch<float> x, bf16 /*format*/) {
  const auto bits = FloatBits(to_native(x));
  const auto is_nan = bits << 1U > float_infinity_bits << 1U;
  return __builtin_convertvector(is_nan ? bits >> 16U | bf16::quiet_bit : without_last_bits<16>(bits),
                                 NarrowBits);
}

INGOT_INLINE NarrowBits from_floats(Batch<float> x, f16 /*format*/) {
#if defined(__AVX512F__)
  return NarrowBits(_mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__F16C__)
  return NarrowBits(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
#elif INGOT_NEON
  return NarrowBits(vcvt_f16_f32(x));
#else
  const auto bits = FloatBits(to_native(x));
  const FloatBits magnitude = bits << 1U >> 1U;
  // The last digit of 0.5F is worth the least subnormal number, so the sum rounds to a multiple of that.
  const FloatBits subnormal =
      FloatBits(Native<float>(magnitude) + 0.5F) - __builtin_bit_cast(std::uint32_t, 0.5F);
  const FloatBits normal = without_last_bits<f16_shift>(magnitude - f16_rebias);
  FloatBits narrow = normal < f16::infinity_bits ? normal : f16::infinity_bits;
  narrow = magnitude < __builtin_bit_cast(std::uint32_t, 0x1p-14F) ? subnormal : narrow;
  narrow = magnitude > float_infinity_bits ? narrow | f16::quiet_bit : narrow;
  return __builtin_convertvector(narrow | (bits >> 16U & f16::sign_bit), NarrowBits);
#endif
}

template <Narrow T, int W>
INGOT_INLINE Vec<float, W> widened(Vec<T, W> x) {
  return by_part<Vec<float, W>>([](NarrowBits part) INGOT_INLINE_LAMBDA { return to_floats(part, T{}); }, x);
}

template <Narrow T, int W>
INGOT_INLINE Vec<T, W> narrowed(Vec<float, W> x) {
  return by_part<Vec<T, W>>([](Batch<float> part) INGOT_INLINE_LAMBDA { return from_floats(part, T{}); }, x);
}

// x cut to the digits of a float, of which the last is set if any were lost. Rounding that further gives what
// rounding x would, where the nearest float might have fallen on a tie.
template <int W>
INGOT_INLINE Vec<double, W> rounded_to_odd(Vec<double, W> x) {
  return by_part<Vec<double, W>>(
      [](Batch<double> part) {
        constexpr std::uint64_t lost = (1U << (52U - 23U)) - 1;
        const auto bits = Native<std::uint64_t>(to_native(part));
        return to_batch<double>((bits | ((bits & lost) + lost)) & ~lost);
      },
      x);
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
