// Arithmetic on Vecs, by the rules of "ingot/scalar.hpp". Any operand but one may be a scalar.
#pragma once

#include "ingot/kernels/logic.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Integers go to the compiler as unsigned lanes, on which overflow is defined to wrap.
template <class Function, class T, int W>
INGOT_INLINE Vec<T, W> on_bits(Function function, Vec<T, W> a, Vec<T, W> b) {
  using Bits = Native<std::make_unsigned_t<T>>;
  return by_part<Vec<T, W>>(
      [=](Batch<T> x, Batch<T> y) { return to_batch<T>(function(Bits(x.data), Bits(y.data))); }, a, b);
}

// The larger and the smaller operand in one instruction, for where it is enough that a NaN in `b` propagates.
template <class V>
INGOT_INLINE V larger(std::type_identity_t<V> a, V b) {
  return by_part<V>([](auto x, auto y) { return greater_or_second(x, y); }, a, b);
}

template <class V>
INGOT_INLINE V smaller(std::type_identity_t<V> a, V b) {
  return by_part<V>([](auto x, auto y) { return less_or_second(x, y); }, a, b);
}

// `result`, except that it is NaN where `source` is. For a constant scalar this costs nothing.
template <class Source, class V>
INGOT_INLINE V keep_nan(Source source, V result) {
  if constexpr (std::is_integral_v<typename V::Element>) {
    return result;
  } else if constexpr (is_vec<Source>) {
    return where(source == source, result, source);
  } else {
    return source == source ? result : V(source);
  }
}

}  // namespace detail

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V operator+(A a, B b) {
  return by_part<V>([](auto x, auto y) { return x + y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V operator-(A a, B b) {
  return by_part<V>([](auto x, auto y) { return x - y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V operator*(A a, B b) {
  if constexpr (std::is_floating_point_v<typename V::Element>) {
    return by_part<V>([](auto x, auto y) { return rounded(x * y); }, V(a), V(b));
  } else {
    return by_part<V>([](auto x, auto y) { return x * y; }, V(a), V(b));
  }
}

template <class T, int W>
INGOT_INLINE Vec<T, W> operator-(Vec<T, W> x) {
  if constexpr (std::is_floating_point_v<T>) {
    return by_part<Vec<T, W>>([](Batch<T> part) { return to_batch<T>(-to_native(part)); }, x);
  } else {
    return T{0} - x;
  }
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V operator/(A a, B b) {
  using T = typename V::Element;
  if constexpr (std::is_floating_point_v<T>) {
    // The C++ compiler turns a quotient by a power of two into a product.
    return by_part<V>(
        [](Batch<T> x, Batch<T> y) { return rounded(to_batch<T>(to_native(x) / to_native(y))); }, V(a), V(b));
  } else if constexpr (is_vec<B>) {
    return by_lane([](T x, T y) { return scalar::div(x, y); }, V(a), b);
  } else {
    // The compiler turns a constant divisor into a product and shifts.
    const auto divisor = static_cast<T>(b);
    if (divisor == 0) return T{0};
    if (std::is_signed_v<T> && divisor == static_cast<T>(-1)) return -a;
    return by_part<V>([=](Batch<T> x) { return to_batch<T>(to_native(x) / divisor); }, a);
  }
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V shift_left(A a, B count) {
  return detail::on_bits([](auto x, auto n) { return x << (n & (8 * sizeof(n[0]) - 1)); }, V(a), V(count));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V shift_right(A a, B count) {
  using T = typename V::Element;
  return by_part<V>(
      [](Batch<T> x, Batch<T> n) {
        return to_batch<T>(to_native(x) >> (to_native(n) & T{8 * sizeof(T) - 1}));
      },
      V(a), V(count));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V bit_and(A a, B b) {
  return detail::on_bits([](auto x, auto y) { return x & y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V bit_or(A a, B b) {
  return detail::on_bits([](auto x, auto y) { return x | y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V bit_xor(A a, B b) {
  return detail::on_bits([](auto x, auto y) { return x ^ y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V maximum(A a, B b) {
  if constexpr (is_vec<B>) {
    return detail::keep_nan(a, detail::larger(a, b));
  } else {
    return maximum(b, a);
  }
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V minimum(A a, B b) {
  if constexpr (is_vec<B>) {
    return detail::keep_nan(a, detail::smaller(a, b));
  } else {
    return minimum(b, a);
  }
}

template <class X, class Low, class High>
INGOT_INLINE auto clamp(X x, Low low, High high) {
  using V = VecOf<std::conditional_t<is_vec<X>, X, Low>, High>;
  return minimum(maximum(V(x), low), high);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> relu(Vec<T, W> x) {
  return detail::larger(T{0}, x);
}

template <class T, int W>
INGOT_INLINE Vec<T, W> abs(Vec<T, W> x) {
  if constexpr (std::is_floating_point_v<T>) {
    return by_part<Vec<T, W>>([](Batch<T> part) { return magnitude(part); }, x);
  } else if constexpr (std::is_signed_v<T>) {
    return detail::larger(-x, x);
  } else {
    return x;
  }
}

// The remainder of a truncating division, with the dividend's sign.
template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V rem(A a, B b) {
  using T = typename V::Element;
  if constexpr (std::is_floating_point_v<T>) {
    const V x = a, y = b;
    if constexpr (std::is_same_v<T, float>) {
      // With so small a quotient, doubles hold every step exactly.
      const auto dividend = detail::convert<double>(abs(x)), divisor = detail::convert<double>(abs(y));
      const auto quotient = dividend / divisor;
      if (!any(!((quotient < 0x1p28) & (divisor < std::numeric_limits<double>::infinity())))) [[likely]] {
        const auto whole = detail::convert<double>(detail::convert<std::int32_t>(quotient));
        const V rest = detail::convert<float>(dividend - whole * divisor);
        return where(reinterpret<std::int32_t>(x) < 0, -rest, rest);
      }
    }
    return by_lane([](T own, T other) { return static_cast<T>(__builtin_fmod(own, other)); }, x, y);
  } else {
    return a - a / b * b;
  }
}

// Zeros and NaN stay as they are.
template <class T, int W>
INGOT_INLINE Vec<T, W> sign(Vec<T, W> x) {
  return where(x > T{0}, T{1}, where(x < T{0}, static_cast<T>(-1), x));
}

// scalar::random_bits in each lane.
template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE V random_bits(A stream, B counter) {
  const auto split_mix = [](auto state, auto n) {
    auto z = state + (n + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  };
  return detail::on_bits(split_mix, V(stream), V(counter));
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
