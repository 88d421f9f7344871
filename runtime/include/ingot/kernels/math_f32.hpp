// The f32 functions that activations and softmax rest on. Each is a short run of instructions with no branch.
// The coefficients are minimax fits of the relative error on the stated ranges.
#pragma once

#include "ingot/kernels/multiply_add.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail::f32 {

using Floats = Vec<float>;
using Ints = Vec<std::int32_t>;

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float log2_e = 1.44269504F;
inline constexpr float ln2 = 0.693147181F;

// ln 2 in two parts, of which the first is short enough that its product with an exponent is exact.
inline constexpr float ln2_high = 0.693359375F;
inline constexpr float ln2_low = -2.12194440e-4F;

// Adding this rounds to an integer, and leaves that integer with the exponent's bias in the low bits.
inline constexpr float rounder = 0x1.8p23F + 127;

// A variable of polynomials, which share its square.
struct Powers {
  INGOT_INLINE Powers(Floats x) : first(x), second(x * x) {}

  Floats first;
  Floats second;
};

// first + x * (second + x * (...)), two coefficients at a step, which halves the chain of dependent
// operations.
template <class... Rest>
INGOT_INLINE Floats polynomial(Powers x, float first, float second, Rest... rest) {
  const Floats pair = fma(x.first, second, first);
  if constexpr (sizeof...(Rest) == 0) {
    return pair;
  } else if constexpr (sizeof...(Rest) == 1) {
    return fma(rest..., x.second, pair);
  } else {
    return fma(polynomial(x, rest...), x.second, pair);
  }
}

INGOT_INLINE Floats bound(Floats x, float low, float high) { return larger(low, smaller(high, x)); }

// e^r for |r| <= ln(2) / 2.
INGOT_INLINE Floats exp_near_zero(Floats r) {
  return polynomial(r, 1.0F, 0.9999997F, 0.49999148F, 0.16667637F, 0.041898098F, 0.008290283F);
}

// e^r - 1 for |r| <= ln(2) / 2.
INGOT_INLINE Floats expm1_near_zero(Powers r) {
  return fma(r.second, polynomial(r, 0.49999997F, 0.16666543F, 0.0416672F, 0.008366538F, 0.0013882518F),
             r.first);
}

// Within 3 ulp.
INGOT_INLINE Floats exp(Floats x) {
  x = bound(x, -110, 89);
  const Floats n = fma(x, log2_e, rounder) - rounder;
  const Floats r = fma(n, -ln2_low, fma(n, -ln2_high, x));
  return Floats(scale_by_power_of_two(exp_near_zero(r).part[0], n.part[0]));
}

INGOT_INLINE Floats exp2(Floats x) {
  x = bound(x, -160, 129);
  const Floats n = (x + rounder) - rounder;
  return Floats(scale_by_power_of_two(exp_near_zero((x - n) * ln2).part[0], n.part[0]));
}

// 2^n, from the sum of n and `rounder`.
INGOT_INLINE Floats power_of_two(Floats rounded) {
  return reinterpret<float>(shift_left(reinterpret<std::int32_t>(rounded), 23));
}

// e^x for x <= 0, as a weight in a softmax whose largest weight is 1. The error is within 3 ulp of 1, and
// below -88 the result is 0.
INGOT_INLINE Floats exp_as_weight(Floats x) {
  x = larger(-88.0F, x);
  const Floats rounded = fma(x, log2_e, rounder);
  return exp_near_zero(fma(rounded - rounder, -ln2, x)) * power_of_two(rounded);
}

// (e^2x - 1) / (e^2x + 1), with the numerator computed as such so that it stays accurate near 0. Within 4
// ulp.
INGOT_INLINE Floats tanh(Floats x) {
  x = bound(x, -10, 10);
  const Floats rounded = fma(x, 2 * log2_e, rounder);
  const Floats power = power_of_two(rounded);
  const Floats r = fma(rounded - rounder, -ln2, x + x);
  const Floats numerator = fma(expm1_near_zero(r), power, power - 1.0F);
  return numerator / (numerator + 2.0F);
}

// 1 / (1 + 2^n e^r). Where the result would be denormal, 2^n is infinite. Within 4 ulp.
INGOT_INLINE Floats sigmoid(Floats x) {
  x = bound(x, -89, 87);
  const Floats rounded = fma(x, -log2_e, rounder);
  const Floats n = rounded - rounder;
  const Floats r = fma(n, -ln2_low, fma(n, -ln2_high, -x));
  return 1.0F / fma(exp_near_zero(r), power_of_two(rounded), 1.0F);
}

// x P(x^2) / Q(x^2) up to |x| = 3.92, where erf rounds to 1. Beyond, the line through that point is cut off.
// Within 8 ulp.
INGOT_INLINE Floats erf(Floats x) {
  const Powers z = smaller(3.92F * 3.92F, x * x);
  const Floats p =
      polynomial(z, 1.1283791F, 0.19040425F, 0.052748453F, 0.00376553F, 0.00028488206F, 2.0501197e-06F);
  const Floats q = polynomial(z, 1.0F, 0.5020741F, 0.11410822F, 0.014969039F, 0.001162517F, 3.809202e-05F);
  return bound(x * p / q, -1, 1);
}

// x = quadrant * pi / 2 + r, with the sine and the cosine of r.
struct Angle {
  // Up to here, the product of a quadrant with the first part of pi / 2 is exact in doubles.
  static constexpr float largest = 0x1p26F;

  INGOT_INLINE explicit Angle(Floats x) {
    constexpr double half_pi_high = 0x1.921FB5p0, half_pi_low = 0x1.110B4611A6263p-26;
    const auto wide = convert<double>(x);
    const auto turns = fma(wide, 1 / (half_pi_high + half_pi_low), 0x1.8p52) - 0x1.8p52;
    const Floats r = convert<float>(fma(turns, -half_pi_low, fma(turns, -half_pi_high, wide)));
    const Floats square = r * r;
    const Powers z = square;
    quadrant = convert<std::int32_t>(turns);
    // The 1 is added last, so that only one sum is rounded at its size.
    sine = r * fma(square, polynomial(z, -0.16666655F, 0.008332161F, -0.00019515296F), 1.0F);
    cosine = fma(square, polynomial(z, -0.5F, 0.041666646F, -0.0013887316F, 2.4433157e-05F), 1.0F);
  }

  [[nodiscard]] INGOT_INLINE Floats sine_in(Ints own) const {
    const Floats size = where(shift_left(own, 31) < 0, cosine, sine);
    return where(shift_left(own, 30) < 0, -size, size);
  }

  Ints quadrant;
  Floats sine, cosine;
};

// These three are within 4 ulp, for angles under Angle::largest.
INGOT_INLINE Floats sin(Floats x) {
  const Angle angle(x);
  return angle.sine_in(angle.quadrant);
}

INGOT_INLINE Floats cos(Floats x) {
  const Angle angle(x);
  return angle.sine_in(angle.quadrant + 1);
}

INGOT_INLINE Floats tan(Floats x) {
  const Angle angle(x);
  return angle.sine_in(angle.quadrant) / angle.sine_in(angle.quadrant + 1);
}

// ln(x) = exponent * ln(2) + rest, with |rest| <= ln(2) / 2.
struct Logarithm {
  Floats exponent;
  Floats rest;
};

INGOT_INLINE Logarithm split_logarithm(Floats x) {
  constexpr std::int32_t root_half_bits = 0x3F3504F3;
  const auto denormal = x < std::numeric_limits<float>::min();
  const Ints bits = reinterpret<std::int32_t>(where(denormal, x * 0x1p23F, x));
  const Ints exponent = shift_right(bits - root_half_bits, 23);
  const Powers f = reinterpret<float>(bits - shift_left(exponent, 23)) - 1.0F;
  const Floats curve = polynomial(f, -0.4999999F, 0.3333395F, -0.25001755F, 0.19962072F, -0.16570508F,
                                  0.14917976F, -0.14307517F, 0.0873483F);
  return {cast<float>(exponent) - where(denormal, 23.0F, 0.0F), fma(f.second, curve, f.first)};
}

// `logarithm` where x is positive and finite, and the limits elsewhere.
INGOT_INLINE Floats with_log_limits(Floats x, Floats logarithm) {
  return where(x > 0.0F, where(x < infinity, logarithm, x), where(x == 0.0F, -infinity, nan));
}

// Within 2 ulp.
INGOT_INLINE Floats log(Floats x) {
  const Logarithm parts = split_logarithm(x);
  return with_log_limits(x, fma(parts.exponent, ln2, parts.rest));
}

INGOT_INLINE Floats log2(Floats x) {
  const Logarithm parts = split_logarithm(x);
  return with_log_limits(x, fma(parts.rest, log2_e, parts.exponent));
}

// The logarithm of the rounded sum, corrected to first order for what the rounding lost.
INGOT_INLINE Floats log1p(Floats x) {
  const Floats sum = x + 1.0F;
  const Logarithm parts = split_logarithm(sum);
  return with_log_limits(sum, fma(parts.exponent, ln2, parts.rest + (x - (sum - 1.0F)) / sum));
}

// max(x, 0) + ln(1 + t) with t = e^-|x| in [0, 1], where one polynomial serves for the logarithm. Within 4
// ulp.
INGOT_INLINE Floats softplus(Floats x) {
  const Powers t = exp(-abs(x));
  const Floats curve = polynomial(t, -0.4999993F, 0.33330512F, -0.24958587F, 0.196954F, -0.15355393F,
                                  0.106805496F, -0.057664387F, 0.020204555F, -0.0033184658F);
  return relu(x) + fma(t.second, curve, t.first);
}

}  // namespace detail::f32
}  // namespace INGOT_ISA
}  // namespace ingot::rt
