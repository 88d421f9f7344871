// Functions of real Vecs. f32 has short forms of its own where speed matters. The rest run out of line, and
// need "ingot/kernels/library_math.hpp" too.
#pragma once

#include "ingot/kernels/math_f32.hpp"
#include "ingot/kernels/rounding.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class T>
struct Library;

// Compiled once per file however many kernels call it, with no function of xsimd's left to the linker.
template <class Function, class... Batches>
INGOT_KERNEL auto call_once_compiled(Batches... operands) {
  return Function{}(operands...);
}

template <class Function, class V, class... Rest>
INGOT_INLINE V out_of_line(Function /*function*/, V x, Rest... rest) {
  return by_part<V>([](auto... parts) { return call_once_compiled<Function>(parts...); }, x, rest...);
}

// `Short` for f32, and `general` for f64.
template <f32::Floats (*Short)(f32::Floats), class T, int W, class General>
INGOT_INLINE Vec<T, W> short_or(General general, Vec<T, W> x) {
  if constexpr (std::is_same_v<T, float>) {
    return by_part<Vec<T, W>>(
        [](Batch<T> part) INGOT_INLINE_LAMBDA { return Short(f32::Floats(part)).part[0]; }, x);
  } else {
    return keep_nan(x, out_of_line(general, x));
  }
}

// Large arguments go to the C library. xsimd is no faster there, and its reduction is one function for all
// sets.
template <f32::Floats (*Short)(f32::Floats), class Vector, class Scalar, class V>
INGOT_INLINE V periodic(Vector /*vector*/, Scalar /*scalar*/, V x) {
  return out_of_line(
      []<class T>(Batch<T> part) {
        const Vec<T> angle(part);
        const auto small = abs(angle) < T{sizeof(T) == 4 ? f32::Angle::largest : 800000};
        const auto of_small = [](Vec<T> own) INGOT_INLINE_LAMBDA {
          if constexpr (std::is_same_v<T, float>) {
            return Short(own);
          } else {
            return Vec<T>(Vector{}(own.part[0]));
          }
        };
        if (!any(!small)) [[likely]] {
          return of_small(angle).part[0];
        }
        return where(small, of_small(where(small, angle, T{0})), by_lane(Scalar{}, angle)).part[0];
      },
      x);
}

}  // namespace detail

template <class T, int W>
INGOT_INLINE Vec<T, W> sqrt(Vec<T, W> x) {
  return by_part<Vec<T, W>>([](auto part) { return square_root(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> rsqrt(Vec<T, W> x) {
  return T{1} / sqrt(x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> exp(Vec<T, W> x) {
  return detail::short_or<detail::f32::exp>(
      []<class U>(Batch<U> part) { return detail::Library<U>::exp(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> exp2(Vec<T, W> x) {
  return detail::short_or<detail::f32::exp2>(
      []<class U>(Batch<U> part) { return detail::Library<U>::exp2(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> log(Vec<T, W> x) {
  return detail::short_or<detail::f32::log>(
      []<class U>(Batch<U> part) { return detail::Library<U>::log(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> log2(Vec<T, W> x) {
  return detail::short_or<detail::f32::log2>(
      []<class U>(Batch<U> part) { return detail::Library<U>::log2(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> log1p(Vec<T, W> x) {
  return detail::short_or<detail::f32::log1p>(
      []<class U>(Batch<U> part) { return detail::Library<U>::log1p(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> tanh(Vec<T, W> x) {
  return detail::short_or<detail::f32::tanh>(
      []<class U>(Batch<U> part) { return detail::Library<U>::tanh(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> erf(Vec<T, W> x) {
  return detail::short_or<detail::f32::erf>(
      []<class U>(Batch<U> part) { return detail::Library<U>::erf(part); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> expm1(Vec<T, W> x) {
  // xsimd's overflows a little early. Long before that, the 1 no longer matters.
  return where(x < T{40},
               detail::out_of_line([]<class U>(Batch<U> part) { return detail::Library<U>::expm1(part); }, x),
               exp(x));
}

template <class T, int W>
INGOT_INLINE Vec<T, W> sinh(Vec<T, W> x) {
  return detail::keep_nan(
      x, detail::out_of_line([]<class U>(Batch<U> part) { return detail::Library<U>::sinh(part); }, x));
}

template <class T, int W>
INGOT_INLINE Vec<T, W> cosh(Vec<T, W> x) {
  return detail::keep_nan(
      x, detail::out_of_line([]<class U>(Batch<U> part) { return detail::Library<U>::cosh(part); }, x));
}

template <class T, int W>
INGOT_INLINE Vec<T, W> sin(Vec<T, W> x) {
  return detail::periodic<detail::f32::sin>(
      []<class U>(Batch<U> part) { return detail::Library<U>::sin(part); },
      [](double angle) { return __builtin_sin(angle); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> cos(Vec<T, W> x) {
  return detail::periodic<detail::f32::cos>(
      []<class U>(Batch<U> part) { return detail::Library<U>::cos(part); },
      [](double angle) { return __builtin_cos(angle); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> tan(Vec<T, W> x) {
  return detail::periodic<detail::f32::tan>(
      []<class U>(Batch<U> part) { return detail::Library<U>::tan(part); },
      [](double angle) { return __builtin_tan(angle); }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> sigmoid(Vec<T, W> x) {
  return detail::short_or<detail::f32::sigmoid>(
      [](auto part) { return (T{1} / (T{1} + exp(-Vec<T>(part)))).part[0]; }, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> softplus(Vec<T, W> x) {
  return detail::short_or<detail::f32::softplus>(
      [](auto part) {
        const Vec<T> y(part);
        return (relu(y) + log1p(exp(-abs(y)))).part[0];
      },
      x);
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V hypot(A a, B b) {
  using T = typename V::Element;
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const V x = abs(V(a));
  const V y = abs(V(b));
  const V longer = maximum(x, y);
  const V ratio = where(longer == T{0}, T{0}, minimum(x, y) / longer);
  return where((x == infinity) | (y == infinity), infinity, longer * sqrt(fma(ratio, ratio, T{1})));
}

namespace detail {

// C's pow. For f32, f64 has the digits that e^(y ln x) needs; for f64 there is nothing wider.
template <class T>
INGOT_INLINE Vec<T> power(Vec<T> x, Vec<T> y) {
  if constexpr (std::is_same_v<T, double>) {
    return by_lane([](double base, double exponent) { return __builtin_pow(base, exponent); }, x, y);
  } else {
    const Vec<T> size = abs(x);
    const Vec<T> general = cast<T>(exp(cast<double>(y) * log(cast<double>(size))));
    const Vec<T> magnitude = where((size == T{1}) | (y == T{0}), T{1}, general);
    const auto whole = trunc(y) == y;
    const auto odd = whole & (trunc(y * T{0.5}) * T{2} != y);
    const auto undefined = (x < T{0}) & (size < f32::infinity) & !whole;
    return where(undefined, f32::nan, where(odd & (reinterpret<std::int32_t>(x) < 0), -magnitude, magnitude));
  }
}

}  // namespace detail

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V pow(A base, B exponent) {
  return detail::out_of_line(
      []<class T>(Batch<T> x, Batch<T> y) { return detail::power(Vec<T>(x), Vec<T>(y)).part[0]; }, V(base),
      V(exponent));
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
