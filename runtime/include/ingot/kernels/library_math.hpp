// xsimd's f64 functions, mended at the ends of their ranges. They are templates so that a file that does not
// use them does not compile them.
#pragma once

#include <limits>

#include "ingot/kernels/multiply_add.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// xsimd's exponentials cast their argument to an integer before they look at its range, which is undefined
// for a huge one. This leaves their results as they are, but for NaN's.
template <class T>
INGOT_INLINE Batch<T> as_exponent(Batch<T> x) {
  return greater_or_second(less_or_second(x, Batch<T>(2048)), Batch<T>(-2048));
}

}  // namespace detail

namespace detail::f64 {

// xsimd's powers overflow a little early, so near the top one factor of the base is taken out.
template <class T, class Power>
INGOT_INLINE Batch<T> power_near_overflow(Power power, Vec<T> x, T high, T base) {
  const auto large = x > high;
  return (Vec<T>(power(where(large, x - 1.0, x).part[0])) * where(large, base, 1.0)).part[0];
}

template <class T>
INGOT_INLINE Batch<T> exp(Batch<T> x) {
  return power_near_overflow([](auto y) { return simd::exp(as_exponent(y)); }, Vec<T>(x), 709.0,
                             2.718281828459045);
}

template <class T>
INGOT_INLINE Batch<T> exp2(Batch<T> x) {
  return power_near_overflow([](auto y) { return simd::exp2(as_exponent(y)); }, Vec<T>(x), 1022.0, 2.0);
}

// xsimd's logarithms are wrong for denormals, so those are scaled up first.
template <class T, class Logarithm>
INGOT_INLINE Batch<T> log_near_zero(Logarithm logarithm, Vec<T> x, T of_two) {
  const auto denormal = x < std::numeric_limits<T>::min();
  const Vec<T> scaled(logarithm(where(denormal, x * 0x1p54, x).part[0]));
  return (scaled - where(denormal, 54 * of_two, 0.0)).part[0];
}

template <class T>
INGOT_INLINE Batch<T> log(Batch<T> x) {
  return log_near_zero([](auto y) { return simd::log(y); }, Vec<T>(x), 0.6931471805599453);
}

template <class T>
INGOT_INLINE Batch<T> log2(Batch<T> x) {
  return log_near_zero([](auto y) { return simd::log2(y); }, Vec<T>(x), 1.0);
}

// xsimd's erf is off by up to 15 ulp. This is the Maclaurin series below 0.65, and 1 - erfc from there to 6,
// where it rounds to 1.
template <class T>
INGOT_INLINE Batch<T> erf(Batch<T> part) {
  constexpr T two_over_root_pi = 1.1283791670955126;
  // Chebyshev's approximation of e^(x^2) erfc(x) in t = (x - 2) / (x + 2), highest power first.
  constexpr T coefficients[] = {-4.082758998520324e-07, -5.196070852231531e-07, 1.1436486616462315e-06,
                                3.79305990031924e-06,   1.407463022430505e-06,  -1.3971775428582861e-05,
                                -2.758268946622792e-05, 2.752633684536547e-05,  0.00017436145129615514,
                                4.355550923475633e-05,  -0.0009819770424669765, -0.00084714324576433,
                                0.00699746173965984,    0.003732892404190826,   -0.07897858101573794,
                                0.24165819424246784,    -0.4271858474139584,    0.25539567631050575};
  const Vec<T> x(part);
  const Vec<T> size = minimum(abs(x), 6.0);
  const Vec<T> square = size * size;

  Vec<T> series = 1.0;
#pragma GCC unroll 32
  for (int n = 13; n > 0; --n) series = fma(-series, square * (T(2 * n - 1) / (n * (2 * n + 1))), 1.0);

  const Vec<T> t = (size - 2.0) / (size + 2.0);
  Vec<T> scaled = 0.0;
#pragma GCC unroll 32
  for (const T coefficient : coefficients) scaled = fma(scaled, t, coefficient);
  const Vec<T> far = fma(-scaled, Vec<T>(simd::exp(as_exponent((-square).part[0]))), 1.0);

  return where(size < 0.65, x * series * two_over_root_pi, far * sign(x)).part[0];
}

}  // namespace detail::f64
}  // namespace INGOT_ISA
}  // namespace ingot::rt
