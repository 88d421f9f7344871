// Lanes of complex numbers, for kernels written by hand. Generated code works on the two parts itself.
#pragma once

#include "ingot/kernels/library_math.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

template <class T, int W>
struct Complex {
  Vec<T, W> real;
  Vec<T, W> imag;

  friend Complex operator-(Complex a) { return {-a.real, -a.imag}; }
  friend Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
  friend Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }

  // The divisor is scaled first, so that its square neither overflows nor vanishes.
  friend Complex operator/(Complex a, Complex b) {
    const Vec<T, W> scale = maximum(abs(b.real), abs(b.imag));
    const Complex unit{b.real / scale, -b.imag / scale};
    const Vec<T, W> norm = unit.real * unit.real + unit.imag * unit.imag;
    const Complex product = a * unit;
    return {product.real / norm / scale, product.imag / norm / scale};
  }

  friend Mask<T, W> operator==(Complex a, Complex b) { return (a.real == b.real) & (a.imag == b.imag); }
  friend Mask<T, W> operator!=(Complex a, Complex b) { return !(a == b); }
};

template <class T, int W>
Complex(Vec<T, W>, Vec<T, W>) -> Complex<T, W>;

template <class T, int W>
INGOT_INLINE Complex<T, W> conj(Complex<T, W> z) {
  return {z.real, -z.imag};
}

template <class T, int W>
INGOT_INLINE Vec<T, W> abs(Complex<T, W> z) {
  return hypot(z.real, z.imag);
}

template <class T, int W>
INGOT_INLINE Complex<T, W> exp(Complex<T, W> z) {
  const Vec<T, W> size = exp(z.real);
  return {size * cos(z.imag), where(z.imag == T{0}, z.imag, size * sin(z.imag))};
}

template <class M, class T, int W>
INGOT_INLINE Complex<T, W> where(Mask<M, W> mask, Complex<T, W> a, Complex<T, W> b) {
  return {where(mask, a.real, b.real), where(mask, a.imag, b.imag)};
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
