// Comparisons, operations on masks, and selection.
#pragma once

#include "ingot/kernels/convert.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

template <class T, int W>
INGOT_INLINE Mask<T, W> operator!(Mask<T, W> a) {
  return by_part<Mask<T, W>>([](BatchMask<T> x) { return ~x; }, a);
}

template <class T, class U, int W>
INGOT_INLINE Mask<T, W> operator&(Mask<T, W> a, Mask<U, W> b) {
  return by_part<Mask<T, W>>([](BatchMask<T> x, BatchMask<T> y) { return x & y; }, a, mask_for<T>(b));
}

template <class T, class U, int W>
INGOT_INLINE Mask<T, W> operator|(Mask<T, W> a, Mask<U, W> b) {
  return by_part<Mask<T, W>>([](BatchMask<T> x, BatchMask<T> y) { return x | y; }, a, mask_for<T>(b));
}

template <class T, class U, int W>
INGOT_INLINE Mask<T, W> operator!=(Mask<T, W> a, Mask<U, W> b) {
  return (a | b) & !(a & b);
}

template <class T, class U, int W>
INGOT_INLINE Mask<T, W> operator==(Mask<T, W> a, Mask<U, W> b) {
  return !(a != b);
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Mask<typename V::Element, V::width> operator==(A a, B b) {
  return by_part<Mask<typename V::Element, V::width>>([](auto x, auto y) { return x == y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Mask<typename V::Element, V::width> operator!=(A a, B b) {
  return !(V(a) == V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Mask<typename V::Element, V::width> operator<(A a, B b) {
  return by_part<Mask<typename V::Element, V::width>>([](auto x, auto y) { return x < y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Mask<typename V::Element, V::width> operator<=(A a, B b) {
  return by_part<Mask<typename V::Element, V::width>>([](auto x, auto y) { return x <= y; }, V(a), V(b));
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Mask<typename V::Element, V::width> operator>(A a, B b) {
  return V(b) < V(a);
}

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Mask<typename V::Element, V::width> operator>=(A a, B b) {
  return V(b) <= V(a);
}

// `a` where the mask is true, else `b`. They are Vecs or scalars, or both masks.
template <class M, int W, class A, class B>
INGOT_INLINE auto where(Mask<M, W> mask, A a, B b) {
  if constexpr (is_mask<A>) {
    return (a & mask) | (b & !mask);
  } else {
    using V = std::conditional_t<is_vec<A>, A, std::conditional_t<is_vec<B>, B, Vec<A, W>>>;
    if constexpr (Narrow<typename V::Element>) {
      return V(where(mask, V(a).stored(), V(b).stored()));
    } else {
      return detail::select(mask_for<typename V::Element>(mask), V(a), V(b));
    }
  }
}

// True in the lanes below `count`.
template <class T, int W>
INGOT_INLINE Mask<T, W> first_lanes(int count) {
  using Lane = SignedOfSize<sizeof(T)>;
  return mask_for<T>(iota<Lane, W>() < static_cast<Lane>(count));
}

// Whether any of the first `count` lanes is true.
template <class T, int W>
INGOT_INLINE bool any(Mask<T, W> mask, int count = W) {
  if (count < W) mask = mask & first_lanes<T, W>(count);
  if constexpr (W < lanes<T>) mask.part[0] = mask.part[0] & first_lanes<T, lanes<T>>(W).part[0];
  BatchMask<T> merged = mask.part[0];
#pragma GCC unroll 8
  for (int i = 1; i < mask.parts; ++i) merged = merged | mask.part[i];
  return any_lane(merged);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
