// Fused multiply-adds. `a * b + c` always rounds twice; these are the only ways to round once.
#pragma once

#include "ingot/kernels/arithmetic.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// a·b + c, rounded once where the instruction set can.
template <class A, class B, class C, class V = VecOf<std::conditional_t<is_vec<A>, A, B>, C>>
INGOT_INLINE V fma(A a, B b, C c) {
  if constexpr (std::is_floating_point_v<typename V::Element>) {
    return by_part<V>([](auto x, auto y, auto z) { return fused_multiply_add(x, y, z); }, V(a), V(b), V(c));
  } else {
    return V(a) * V(b) + V(c);
  }
}

// A product that waits for the one sum that reads it. That sum is then a fused multiply-add.
template <class T, int W>
struct Unrounded {
  using Element = T;
  using V = Vec<T, W>;

  INGOT_INLINE operator V() const { return a * b; }

  INGOT_INLINE friend V operator+(Unrounded product, V c) { return fma(product.a, product.b, c); }
  INGOT_INLINE friend V operator+(V c, Unrounded product) { return fma(product.a, product.b, c); }
  INGOT_INLINE friend V operator-(Unrounded product, V c) { return fma(product.a, product.b, -c); }
  INGOT_INLINE friend V operator-(V c, Unrounded product) { return fma(-product.a, product.b, c); }

  V a;
  V b;
};

template <class A, class B, class V = VecOf<A, B>>
INGOT_INLINE Unrounded<typename V::Element, V::width> unrounded(A a, B b) {
  return {V(a), V(b)};
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
