// The inverse circular and hyperbolic functions, from an arctangent and a logarithm.
#pragma once

#include "ingot/kernels/math.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class T>
inline constexpr T pi = static_cast<T>(3.14159265358979323846);

// Unlike x < 0, this is true for -0.
template <class T, int W>
INGOT_INLINE auto has_minus_sign(Vec<T, W> x) {
  return reinterpret<SignedOfSize<sizeof(T)>>(x) < 0;
}

// ln(1 + near), or ln(2x) where x is so large that a 1 beside x² no longer matters.
template <class T, int W>
INGOT_INLINE Vec<T, W> or_far_out(Vec<T, W> x, Vec<T, W> near) {
  const auto is_far = x > T{0x1p28};
  return log1p(where(is_far, x - T{1}, near)) + where(is_far, static_cast<T>(0.6931471805599453), T{0});
}

}  // namespace detail

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V atan2(A y, B x) {
  using T = typename V::Element;
  const V across = abs(V(x)), up = abs(V(y));
  const V ratio = where(across == up, sign(up), minimum(across, up) / maximum(across, up));
  V angle = detail::keep_nan(
      ratio,
      detail::out_of_line([]<class U>(Batch<U> part) { return detail::Library<U>::atan(part); }, ratio));
  angle = where(up > across, detail::pi<T> / 2 - angle, angle);
  angle = where(detail::has_minus_sign(V(x)), detail::pi<T> - angle, angle);
  return where(detail::has_minus_sign(V(y)), -angle, angle);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> atan(Vec<T, W> x) {
  return atan2(x, T{1});
}

template <class T, int W>
INGOT_INLINE Vec<T, W> asin(Vec<T, W> x) {
  return atan2(x, sqrt((T{1} - x) * (T{1} + x)));
}

template <class T, int W>
INGOT_INLINE Vec<T, W> acos(Vec<T, W> x) {
  return atan2(sqrt((T{1} - x) * (T{1} + x)), x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> asinh(Vec<T, W> x) {
  const Vec<T, W> size = abs(x), square = x * x;
  const Vec<T, W> result = detail::or_far_out(size, size + square / (T{1} + sqrt(T{1} + square)));
  return where(detail::has_minus_sign(x), -result, result);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> acosh(Vec<T, W> x) {
  const Vec<T, W> excess = x - T{1};
  return where(x < T{1}, std::numeric_limits<T>::quiet_NaN(),
               detail::or_far_out(x, excess + sqrt(excess * (x + T{1}))));
}

template <class T, int W>
INGOT_INLINE Vec<T, W> atanh(Vec<T, W> x) {
  const Vec<T, W> size = abs(x), result = log1p((size + size) / (T{1} - size)) * T{0.5};
  return where(detail::has_minus_sign(x), -result, result);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
