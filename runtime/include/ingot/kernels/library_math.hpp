// The functions that "ingot/kernels/math.hpp" takes from xsimd, mended at the ends of their ranges: those of
// f64, and the rarer ones of f32. xsimd takes longer to parse than all the kernels, so only the sources that
// need it include this.
#pragma once

#include <cmath>
#include <limits>

#include "ingot/kernels/math.hpp"

#if INGOT_HAS_VECTORS
// Without optimisation GCC makes these two macros, with casts that xsimd 8.1's arguments do not survive.
#if defined(_mm512_mask_blend_epi8) && defined(_mm512_mask_blend_epi16)
#undef _mm512_mask_blend_epi8
#undef _mm512_mask_blend_epi16
#define _mm512_mask_blend_epi8(mask, a, b) _mm512_mask_mov_epi8(a, mask, b)
#define _mm512_mask_blend_epi16(mask, a, b) _mm512_mask_mov_epi16(a, mask, b)
#endif
// The linker keeps one copy of an inline function, whichever build of a portable source made it. So each
// build's xsimd gets a namespace of its own, as its kernels have.
#ifdef INGOT_PORTABLE
#define xsimd INGOT_JOIN(xsimd_, INGOT_SET)
#endif
#include <xsimd/xsimd.hpp>
#define INGOT_PLAIN(name, x) to_batch<T>(xsimd::name(__builtin_bit_cast(xsimd::batch<T>, x)).data)
#else
#define INGOT_PLAIN(name, x) each_lane([](T lane) { return std::name(lane); }, x)
#endif

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// xsimd's function as it is or, on a CPU without vectors, the C library's.
namespace plain {

#define INGOT_DEFINE(name)                 \
  template <class T>                       \
  INGOT_INLINE Batch<T> name(Batch<T> x) { \
    return INGOT_PLAIN(name, x);           \
  }
INGOT_DEFINE(exp)
INGOT_DEFINE(exp2)
INGOT_DEFINE(expm1)
INGOT_DEFINE(log)
INGOT_DEFINE(log2)
INGOT_DEFINE(log1p)
INGOT_DEFINE(sin)
INGOT_DEFINE(cos)
INGOT_DEFINE(tan)
INGOT_DEFINE(atan)
INGOT_DEFINE(sinh)
INGOT_DEFINE(cosh)
INGOT_DEFINE(tanh)
#undef INGOT_DEFINE
#undef INGOT_PLAIN
#undef xsimd

}  // namespace plain

template <class T>
struct Library {
  INGOT_INLINE static Batch<T> log1p(Batch<T> x) { return plain::log1p(x); }
  INGOT_INLINE static Batch<T> sin(Batch<T> x) { return plain::sin(x); }
  INGOT_INLINE static Batch<T> cos(Batch<T> x) { return plain::cos(x); }
  INGOT_INLINE static Batch<T> tan(Batch<T> x) { return plain::tan(x); }
  INGOT_INLINE static Batch<T> atan(Batch<T> x) { return plain::atan(x); }
  INGOT_INLINE static Batch<T> expm1(Batch<T> x) { return plain::expm1(as_exponent(Vec<T>(x))); }
  INGOT_INLINE static Batch<T> sinh(Batch<T> x) { return plain::sinh(as_exponent(Vec<T>(x))); }
  INGOT_INLINE static Batch<T> cosh(Batch<T> x) { return plain::cosh(as_exponent(Vec<T>(x))); }
  INGOT_INLINE static Batch<T> tanh(Batch<T> x) { return plain::tanh(as_exponent(Vec<T>(x))); }

  INGOT_INLINE static Batch<T> exp(Batch<T> x) {
    return power_near_overflow([](Batch<T> y) { return plain::exp(y); }, Vec<T>(x), 709.0, 2.718281828459045);
  }
  INGOT_INLINE static Batch<T> exp2(Batch<T> x) {
    return power_near_overflow([](Batch<T> y) { return plain::exp2(y); }, Vec<T>(x), 1022.0, 2.0);
  }
  INGOT_INLINE static Batch<T> log(Batch<T> x) {
    return log_near_zero([](Batch<T> y) { return plain::log(y); }, Vec<T>(x), 0.6931471805599453);
  }
  INGOT_INLINE static Batch<T> log2(Batch<T> x) {
    return log_near_zero([](Batch<T> y) { return plain::log2(y); }, Vec<T>(x), 1.0);
  }

  // xsimd's erf is off by up to 15 ulp. This is the Maclaurin series below 0.65, and 1 - erfc from there to
  // 6, where it rounds to 1.
  INGOT_INLINE static Batch<T> erf(Batch<T> part) {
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
    const Vec<T> far = fma(-scaled, Vec<T>(plain::exp(as_exponent(-square))), 1.0);

    return where(size < 0.65, x * series * two_over_root_pi, far * sign(x)).part[0];
  }

 private:
  // xsimd's exponentials cast their argument to an integer before they look at its range, which is undefined
  // for a huge one. This leaves their results as they are, but for NaN's.
  INGOT_INLINE static Batch<T> as_exponent(Vec<T> x) {
    return greater_or_second(less_or_second(x.part[0], broadcast(T{2048})), broadcast(T{-2048}));
  }

  // xsimd's powers overflow a little early, so near the top one factor of the base is taken out.
  template <class Power>
  INGOT_INLINE static Batch<T> power_near_overflow(Power power, Vec<T> x, T high, T base) {
    const auto large = x > high;
    return (Vec<T>(power(as_exponent(where(large, x - 1.0, x)))) * where(large, base, 1.0)).part[0];
  }

  // xsimd's logarithms are wrong for denormals, so those are scaled up first.
  template <class Logarithm>
  INGOT_INLINE static Batch<T> log_near_zero(Logarithm logarithm, Vec<T> x, T of_two) {
    const auto denormal = x < std::numeric_limits<T>::min();
    const Vec<T> scaled(logarithm(where(denormal, x * 0x1p54, x).part[0]));
    return (scaled - where(denormal, 54 * of_two, 0.0)).part[0];
  }
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
