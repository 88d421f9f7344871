// The arithmetic of Winograd's convolution. Along one axis, a tile of 2 or 4 results of 3 taps takes only 4
// or 6 products: those of the data and the filter as polynomials, at as many points. A tile of 1 has one tap.
#pragma once

#include "ingot/kernel_sizes.hpp"
#include "ingot/kernels/multiply_add.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <int Tile>
inline constexpr int points_for = kernel_sizes::winograd_points(Tile);

// The points are 0, then pairs of opposites, then infinity. With ±5/8 and ±3/2 the rounding errors are a
// few times smaller than with the usual ±1 and ±2.
template <int Tile>
constexpr float point_of_pair(int pair) {
  return Tile == 2 ? 1.0F : pair == 0 ? 0.625F : 1.5F;
}

// What interpolation divides a point's product by. The filters take it, as they are transformed least often.
template <int Tile>
constexpr double divisor_at(int point) {
  if (point + 1 == points_for<Tile>) return 1;
  const double own = point == 0 ? 0 : point_of_pair<Tile>((point - 1) / 2);
  double divisor = point == 0 ? 1 : 2 * own * own;
  for (int pair = 0; pair < Tile / 2; ++pair) {
    const double other = point_of_pair<Tile>(pair);
    if (other != own) divisor *= own * own - other * other;
  }
  return divisor;
}

// Each transform along one axis says how many values it takes and gives.
template <int Tile>
struct DataAtPoints {
  static constexpr int inputs = points_for<Tile>, outputs = inputs;

  INGOT_INLINE static void apply(const Vec<float>* d, Vec<float>* t) {
    if constexpr (Tile == 1) {
      t[0] = d[0];
    } else if constexpr (Tile == 2) {
      t[0] = d[2] - d[0], t[1] = d[2] + d[1], t[2] = d[2] - d[1], t[3] = d[3] - d[1];
    } else {
      constexpr float a = point_of_pair<Tile>(0), b = point_of_pair<Tile>(1);
      t[0] = fma(d[0], a * a * b * b, fma(d[2], -(a * a + b * b), d[4]));
      t[5] = fma(d[1], a * a * b * b, fma(d[3], -(a * a + b * b), d[5]));
#pragma GCC unroll 2
      for (int pair = 0; pair < 2; ++pair) {
        const float own = pair == 0 ? a : b, other = pair == 0 ? b : a;
        const Vec<float> even = fma(d[2], -other * other, d[4]), odd = fma(d[1], -other * other, d[3]);
        t[1 + 2 * pair] = fma(odd, own, even);
        t[2 + 2 * pair] = fma(odd, -own, even);
      }
    }
  }
};

// From the coefficients of a polynomial to its values: for filters, and for the gradients of results.
template <int Tile, int Coefficients>
struct ValuesAtPoints {
  static constexpr int inputs = Coefficients, outputs = points_for<Tile>;

  INGOT_INLINE static void apply(const Vec<float>* c, Vec<float>* values) {
    values[0] = c[0];
    if constexpr (Tile > 1) {
      values[outputs - 1] = c[inputs - 1];
#pragma GCC unroll 2
      for (int pair = 0; pair < Tile / 2; ++pair) {
        const float p = point_of_pair<Tile>(pair);
        const Vec<float> even = inputs > 2 ? fma(c[2 % inputs], p * p, c[0]) : c[0];
        const Vec<float> odd = inputs > 3 ? fma(c[3 % inputs], p * p, c[1]) : c[1];
        values[1 + 2 * pair] = fma(odd, p, even);
        values[2 + 2 * pair] = fma(odd, -p, even);
      }
    }
  }
};

// The transpose of that: for results, and for the gradients of filters.
template <int Tile, int Coefficients>
struct FromPoints {
  static constexpr int inputs = points_for<Tile>, outputs = Coefficients;

  INGOT_INLINE static void apply(const Vec<float>* m, Vec<float>* c) {
    c[0] = m[0];
    if constexpr (Tile > 1) {
      c[outputs - 1] = m[inputs - 1];
#pragma GCC unroll 2
      for (int pair = 0; pair < Tile / 2; ++pair) {
        const Vec<float> by_parity[] = {m[1 + 2 * pair] + m[2 + 2 * pair], m[1 + 2 * pair] - m[2 + 2 * pair]};
        float power = 1;
#pragma GCC unroll 4
        for (int i = 0; i < outputs; ++i, power *= point_of_pair<Tile>(pair)) {
          const bool is_first_term = pair == 0 && 0 < i && i + 1 < outputs;
          c[i] = is_first_term ? by_parity[i % 2] * power
                 : power == 1  ? by_parity[i % 2] + c[i]
                               : fma(by_parity[i % 2], power, c[i]);
        }
      }
    }
  }
};

// Applies one transform down the columns of a square of vectors, and another along its rows. load(i) and
// store(i, value) count in row-major order.
template <class Down, class Across, class Load, class Store>
INGOT_INLINE void transform_both_ways(const Load& load, const Store& store) {
  Vec<float> half_way[Down::outputs][Across::inputs];
#pragma GCC unroll 6
  for (int x = 0; x < Across::inputs; ++x) {
    Vec<float> in[Down::inputs], out[Down::outputs];
#pragma GCC unroll 6
    for (int y = 0; y < Down::inputs; ++y) in[y] = load(y * Across::inputs + x);
    Down::apply(in, out);
#pragma GCC unroll 6
    for (int y = 0; y < Down::outputs; ++y) half_way[y][x] = out[y];
  }
#pragma GCC unroll 6
  for (int y = 0; y < Down::outputs; ++y) {
    Vec<float> out[Across::outputs];
    Across::apply(half_way[y], out);
#pragma GCC unroll 6
    for (int x = 0; x < Across::outputs; ++x) store(y * Across::outputs + x, out[x]);
  }
}

// The same for all channels of some rows that lie anywhere, into rows at a pitch. Its sizes are arguments so
// that a program holds it once. A last vector overlaps the one before, so there must be channels for a whole
// one.
template <class Down, class Across>
INGOT_KERNEL void transform_rows(const float* const* from, Index channels, float* to, Index pitch) {
  constexpr int width = lanes<float>;
  for (Index next = 0; next < channels; next += width) {
    const Index first = next + width <= channels ? next : channels - width;
    transform_both_ways<Down, Across>(
        [&](int i) INGOT_INLINE_LAMBDA { return load_lanes<width>(from[i] + first); },
        [&](int i, Vec<float> x) INGOT_INLINE_LAMBDA { store_lanes<width>(to + i * pitch + first, x); });
  }
}

// The same between dense arrays, which have `Pitch` vectors for each place.
template <class Down, class Across, int Pitch>
INGOT_KERNEL void transform_vectors(const Vec<float>* from, int count, Vec<float>* to) {
  for (int v = 0; v < count; ++v) {
    transform_both_ways<Down, Across>([&](int i) INGOT_INLINE_LAMBDA { return from[i * Pitch + v]; },
                                      [&](int i, Vec<float> x)
                                          INGOT_INLINE_LAMBDA { to[i * Pitch + v] = x; });
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
