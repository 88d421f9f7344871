// Fourier transforms by Cooley and Tukey's method, with a signal in each lane. None is scaled. A core is
// [parts, length], and `roots` has e^(−2πik/length) for each k.
#pragma once

#include "ingot/kernels/multiply_add.hpp"
#include "ingot/kernels/routine.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class T>
struct Point {
  INGOT_INLINE friend Point operator+(Point a, Point b) { return {a.re + b.re, a.im + b.im}; }
  INGOT_INLINE friend Point operator-(Point a, Point b) { return {a.re - b.re, a.im - b.im}; }
  [[nodiscard]] INGOT_INLINE Point times(T cosine, T sine) const {
    return {fma(re, cosine, im * -sine), fma(re, sine, im * cosine)};
  }
  [[nodiscard]] INGOT_INLINE Point times_minus_i() const { return {im, -re}; }
  [[nodiscard]] INGOT_INLINE Point conjugate() const { return {re, -im}; }
  INGOT_INLINE Vec<T>& part(Index number) { return number == 0 ? re : im; }

  Vec<T> re, im;
};

template <class T>
struct Roots {
  [[nodiscard]] INGOT_INLINE Point<T> turn(Point<T> x, Index k) const {
    return x.times(cosines[k * stride], sines[k * stride]);
  }
  // The roots for a signal that is `step` times shorter.
  [[nodiscard]] INGOT_INLINE Roots every(Index step) const { return {cosines, sines, stride * step}; }

  const T *cosines, *sines;
  Index stride;
};

template <class T, auto... Strides>
INGOT_INLINE Roots<T> roots_in(View<const T, Strides...> view) {
  constexpr int rank = sizeof...(Strides);
  return {view.data, view.data + view.template stride<rank - 2>(), view.template stride<rank - 1>()};
}

// Where `transform` expects element i: each of a radix's interleaved parts lies in one piece.
template <Index Length>
INGOT_INLINE std::size_t place_before_transform(std::size_t i) {
  constexpr Index radix = kernel_sizes::fourier_radix(Length);
  if constexpr (Length == 1) {
    return 0;
  } else {
    return i % radix * (Length / radix) + place_before_transform<Length / radix>(i / radix);
  }
}

// A transform of a few points, in registers.
template <int Radix, class T>
INGOT_INLINE void transform_few(const Point<T> (&x)[Radix], Point<T>* to, Index stride,
                                [[maybe_unused]] Roots<T> roots) {
  if constexpr (Radix == 2) {
    to[0] = x[0] + x[1];
    to[stride] = x[0] - x[1];
  } else if constexpr (Radix == 4) {
    const Point<T> even = x[0] + x[2], odd = x[1] + x[3], a = x[0] - x[2], b = x[1] - x[3];
    to[0] = even + odd;
    to[stride] = {a.re + b.im, a.im - b.re};
    to[2 * stride] = even - odd;
    to[3 * stride] = {a.re - b.im, a.im + b.re};
  } else {
    // Mirror images share their cosines and their sines, among the points and among the results.
    Point<T> sums[Radix / 2], differences[Radix / 2], total = x[0];
#pragma GCC unroll 8
    for (int j = 0; j < Radix / 2; ++j) {
      total = total + (sums[j] = x[1 + j] + x[Radix - 1 - j]);
      differences[j] = x[1 + j] - x[Radix - 1 - j];
    }
    to[0] = total;
#pragma GCC unroll 8
    for (int k = 1; k <= Radix / 2; ++k) {
      Point<T> even = x[0], odd{T{0}, T{0}};
#pragma GCC unroll 8
      for (int j = 0; j < Radix / 2; ++j) {
        const Index root = (1 + j) * k % Radix * roots.stride;
        even = {fma(sums[j].re, roots.cosines[root], even.re), fma(sums[j].im, roots.cosines[root], even.im)};
        odd = {fma(differences[j].re, roots.sines[root], odd.re),
               fma(differences[j].im, roots.sines[root], odd.im)};
      }
      to[k * stride] = {even.re - odd.im, even.im + odd.re};
      to[(Radix - k) * stride] = {even.re + odd.im, even.im - odd.re};
    }
  }
}

// Joins the transforms of `Radix` parts, which have `part` points each. It does so in `count` signals, one
// after another.
template <int Radix, class T>
INGOT_KERNEL void join_parts(Point<T>* points, Index part, Index count, Roots<T> roots) {
  for (; count > 0; --count, points += Radix * part) {
    Point<T> x[Radix];
#pragma GCC unroll 16
    for (int j = 0; j < Radix; ++j) x[j] = points[j * part];
    transform_few(x, points, part, roots.every(part));
    for (Index k = 1; k < part; ++k) {
      x[0] = points[k];
#pragma GCC unroll 16
      for (int j = 1; j < Radix; ++j) x[j] = roots.turn(points[j * part + k], j * k);
      transform_few(x, points + k, part, roots.every(part));
    }
  }
}

// Transforms `count` signals in place. A long signal is finished part by part, so that most levels work in
// the first-level cache.
template <Index Length, class T>
INGOT_INLINE void transform(Point<T>* points, Index count, Roots<T> roots) {
  if constexpr (Length > 1) {
    constexpr int radix = kernel_sizes::fourier_radix(Length);
    constexpr bool is_long = Length * sizeof(Point<T>) > (16 << 10);
    const Index together = is_long ? 1 : count;
    for (Index done = 0; done < count; done += together) {
      transform<Length / radix>(points + done * Length, together * radix, roots.every(radix));
      join_parts<radix>(points + done * Length, Length / radix, together, roots);
    }
  }
}

// Turns the spectrum of a real signal's even and odd elements, as one complex signal, into that of the real
// signal times `2 * scale`. On the bins in reverse order, it also turns that back. place(k) gives bin k.
template <Index Half, class T, class Place>
INGOT_INLINE void untangle(Roots<T> roots, T scale, const Place& place) {
  for (Index k = 1; k <= Half / 2; ++k) {
    const Point<T> own = place(k), mirrored = place(Half - k).conjugate();
    const Point<T> even = own + mirrored, odd = roots.turn((own - mirrored).times_minus_i(), k);
    place(k) = {(even.re + odd.re) * scale, (even.im + odd.im) * scale};
    place(Half - k) = {(even.re - odd.re) * scale, (odd.im - even.im) * scale};
  }
}

template <class Shape, Index Length, auto Slots, class Scratch, class Work>
INGOT_INLINE void for_signals(const Scope& scope, Scratch scratch, const Work& work) {
  using T = typename Shape::Element;
  constexpr Index steps_for_point = 40;
  for_blocks<typename Shape::Stack, lanes<T>, kernel_sizes::fourier_scratch(Length), Slots>(
      scope, Length * steps_for_point, scratch,
      [&](Range places, void* memory) { work(places, static_cast<Point<T>*>(memory)); });
}

}  // namespace detail

template <class Shape, auto Slots, class X, class AllRoots, class Result, class Scratch>
inline void fft(const Scope& scope, X x, AllRoots roots, Result result, Scratch scratch) {
  using namespace detail;
  constexpr Index length = Shape::Core::extents[1].fixed();
  for_signals<Shape, length, Slots>(scope, scratch, [&](Range places, auto* points) {
    read_cores<typename Shape::Stack, typename Shape::Core>(
        x, places, scope, [&](std::size_t i) -> auto& {
          return points[place_before_transform<length>(i % length)].part(i / length);
        });
    transform<length>(points, 1, roots_in(roots));
    write_cores<typename Shape::Stack, typename Shape::ResultCore>(
        result, places, scope, [&](std::size_t i) -> auto& { return points[i % length].part(i / length); });
  });
}

template <class Shape, auto Slots, class X, class AllRoots, class Result, class Scratch>
inline void rfft(const Scope& scope, X x, AllRoots roots, Result result, Scratch scratch) {
  using namespace detail;
  using T = typename Shape::Element;
  constexpr Index half = Shape::Core::extents[1].fixed() / 2;
  for_signals<Shape, half, Slots>(scope, scratch, [&](Range places, Point<T>* points) {
    read_cores<typename Shape::Stack, typename Shape::Core>(
        x, places, scope, [&](std::size_t i) -> auto& {
          return points[place_before_transform<half>(i / 2)].part(i % 2);
        });
    transform<half>(points, 1, roots_in(roots).every(2));
    points[half] = {points[0].re - points[0].im, T{0}};
    points[0] = {points[0].re + points[0].im, T{0}};
    untangle<half>(
        roots_in(roots), T{0.5}, [&](Index k) -> auto& { return points[k]; });
    write_cores<typename Shape::Stack, typename Shape::ResultCore>(
        result, places,
        scope, [&](std::size_t i) -> auto& { return points[i % (half + 1)].part(i / (half + 1)); });
  });
}

// The transform of bins in reverse order turns the other way.
template <class Shape, auto Slots, class X, class AllRoots, class Result, class Scratch>
inline void irfft(const Scope& scope, X x, AllRoots roots, Result result, Scratch scratch) {
  using namespace detail;
  using T = typename Shape::Element;
  constexpr Index half = Shape::ResultCore::extents[1].fixed() / 2;
  for_signals<Shape, half, Slots>(scope, scratch, [&](Range places, Point<T>* points) {
    const auto bin = [&](std::size_t k) -> auto& {
      return points[k == half ? half : place_before_transform<half>(k)];
    };
    read_cores<typename Shape::Stack, typename Shape::Core>(
        x, places,
        scope, [&](std::size_t i) -> auto& { return bin(half - i % (half + 1)).part(i / (half + 1)); });
    points[0] = {points[half].re + points[0].re, points[half].re - points[0].re};
    untangle<half>(roots_in(roots), T{1}, bin);
    transform<half>(points, 1, roots_in(roots).every(2));
    write_cores<typename Shape::Stack, typename Shape::ResultCore>(
        result, places, scope, [&](std::size_t i) -> auto& { return points[i / 2].part(i % 2); });
  });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
