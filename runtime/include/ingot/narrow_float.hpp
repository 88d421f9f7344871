// The 16-bit floats. They store numbers, and have no arithmetic: convert them to float for that.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ingot/kernels/target.hpp"

namespace ingot {

// A sign, an exponent and a fraction, by the rules of IEEE 754. The conversions work on bits, so they keep
// subnormal numbers whatever the CPU's floating-point mode.
template <int ExponentBits>
struct NarrowFloat {
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr std::uint32_t sign_bit = 0x8000;
  static constexpr std::uint32_t infinity_bits = ((1U << ExponentBits) - 1) << fraction_bits;
  static constexpr std::uint32_t quiet_bit = 1U << (fraction_bits - 1);

  NarrowFloat() = default;
  // The nearest, with ties to even. A generated `init` calls this, and so it must run on any CPU.
  INGOT_ANY_CPU constexpr explicit NarrowFloat(double x) : bits(nearest(x)) {}

  INGOT_INLINE constexpr explicit operator float() const {
    constexpr int shift = 23 - fraction_bits;
    const std::uint32_t magnitude = bits & (sign_bit - 1);
    std::uint32_t wide = magnitude << shift;
    if constexpr (ExponentBits < 8) {
      constexpr float least = 1.0F / (1U << (bias - 1 + fraction_bits));
      constexpr std::uint32_t rebias = (127 - bias) << 23;
      wide = magnitude >= infinity_bits ? wide | 0x7F800000U : wide + rebias;
      if (magnitude >> fraction_bits == 0)
        wide = __builtin_bit_cast(std::uint32_t, static_cast<float>(magnitude) * least);
    }
    return __builtin_bit_cast(float, wide | (bits & sign_bit) << 16U);
  }

  // Compares the bits, so that a NaN equals itself and the two zeros differ.
  bool operator==(const NarrowFloat&) const = default;

  std::uint16_t bits;

 private:
  INGOT_ANY_CPU static constexpr std::uint16_t nearest(double x) {
    constexpr std::uint64_t one = 1;
    const auto wide = __builtin_bit_cast(std::uint64_t, x);
    const std::uint64_t sign = wide >> 48U & sign_bit;
    const int exponent = static_cast<int>(wide >> 52U & 0x7FFU) - 1023 + bias;
    if (x != x) return static_cast<std::uint16_t>(sign | infinity_bits | quiet_bit);
    if (exponent > 2 * bias) return static_cast<std::uint16_t>(sign | infinity_bits);
    if (exponent < -fraction_bits) return static_cast<std::uint16_t>(sign);

    // A subnormal number keeps fewer digits. The leading one, and a carry from rounding, add to the exponent.
    const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    const std::uint64_t digits = one << 52U | (wide & ((one << 52U) - 1));
    const std::uint64_t kept = (digits + (one << (dropped - 1)) - 1 + (digits >> dropped & 1U)) >> dropped;
    const std::uint64_t below = exponent < 1 ? 0 : static_cast<std::uint64_t>(exponent - 1) << fraction_bits;
    return static_cast<std::uint16_t>(sign | (below + kept));
  }
};

using f16 = NarrowFloat<5>;   // NOLINT(readability-identifier-naming): as the dtype
using bf16 = NarrowFloat<8>;  // NOLINT(readability-identifier-naming)

template <class T>
concept Narrow = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

// How generated code spells a constant.
template <Narrow T, std::uint16_t Bits>
inline constexpr T with_bits = __builtin_bit_cast(T, Bits);

}  // namespace ingot
