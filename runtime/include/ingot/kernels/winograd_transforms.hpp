// The arithmetic of Winograd's convolution. Along one axis, m results of r taps take only m + r - 1 products:
// those of the data and the filter as polynomials, at as many points. A tile of 1 has one tap.
#pragma once

#include "ingot/kernels/multiply_add.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The points are 0, then pairs of opposites, then infinity. These pairs gave the least rounding errors in a
// search.
template <int Points>
constexpr float point_of_pair(int pair) {
  constexpr float pairs[][4] = {{1}, {0.625F, 1.5F}, {0.5F, 1, 2}, {0.375F, 0.875F, 1.25F, 2.25F}};
  return pairs[Points / 2 - 2][pair];
}

// What interpolation divides a point's product by. The filters are divided by it, as they are transformed
// least often.
template <int Points>
constexpr double divisor_at(int point) {
  if constexpr (Points == 1) {
    return 1;
  } else {
    if (point + 1 == Points) return 1;
    const double own = point == 0 ? 0 : point_of_pair<Points>((point - 1) / 2);
    double divisor = point == 0 ? 1 : 2 * own * own;
    for (int pair = 0; pair < Points / 2 - 1; ++pair) {
      const double other = point_of_pair<Points>(pair);
      if (other != own) divisor *= own * own - other * other;
    }
    return divisor;
  }
}

// The product of (y - p^2) over the pairs' points p, apart from pair `Without`, from the constant coefficient
// on.
template <int Points, int Without>
struct RootProduct {
  constexpr RootProduct() {
    for (int pair = 0; pair < Points / 2 - 1; ++pair) {
      if (pair == Without) continue;
      const double square = point_of_pair<Points>(pair) * point_of_pair<Points>(pair);
      for (int i = ++degree; i >= 0; --i)
        coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - square * coefficients[i];
    }
  }

  // Every other value of `d`, times the coefficients. The last of those is 1.
  INGOT_INLINE static Vec<float> weigh(const Vec<float>* d) {
    constexpr RootProduct own;
    Vec<float> sum = d[2 * own.degree];
#pragma GCC unroll 4
    for (int i = own.degree - 1; i >= 0; --i)
      sum = fma(d[2 * i], static_cast<float>(own.coefficients[i]), sum);
    return sum;
  }

  int degree = 0;
  double coefficients[Points / 2] = {1};
};

// Each transform along one axis says how many values it takes and gives.
template <int Points>
struct DataAtPoints {
  static constexpr int inputs = Points, outputs = Points;

  template <int Pair = 0>
  INGOT_INLINE static void apply(const Vec<float>* d, Vec<float>* t) {
    if constexpr (Points == 1) {
      t[0] = d[0];
    } else if constexpr (Pair == Points / 2 - 1) {
      t[0] = RootProduct<Points, Pair>::weigh(d);
      t[Points - 1] = RootProduct<Points, Pair>::weigh(d + 1);
    } else {
      const Vec<float> even = RootProduct<Points, Pair>::weigh(d + 2),
                       odd = RootProduct<Points, Pair>::weigh(d + 1);
      t[1 + 2 * Pair] = fma(odd, point_of_pair<Points>(Pair), even);
      t[2 + 2 * Pair] = fma(odd, -point_of_pair<Points>(Pair), even);
      apply<Pair + 1>(d, t);
    }
  }
};

// From the coefficients of a polynomial to its values: for filters, and for the gradients of results.
template <int Points, int Coefficients>
struct ValuesAtPoints {
  static constexpr int inputs = Coefficients, outputs = Points;

  INGOT_INLINE static void apply(const Vec<float>* c, Vec<float>* values) {
    values[0] = c[0];
    if constexpr (Points > 1) {
      values[outputs - 1] = c[inputs - 1];
#pragma GCC unroll 4
      for (int pair = 0; pair < Points / 2 - 1; ++pair) {
        const float p = point_of_pair<Points>(pair);
        Vec<float> by_parity[2];
#pragma GCC unroll 8
        for (int i = inputs - 1; i >= 0; --i)
          by_parity[i % 2] = i + 2 < inputs ? fma(by_parity[i % 2], p * p, c[i]) : c[i];
        values[1 + 2 * pair] = fma(by_parity[1], p, by_parity[0]);
        values[2 + 2 * pair] = fma(by_parity[1], -p, by_parity[0]);
      }
    }
  }
};

// The transpose of ValuesAtPoints: for results, and for the gradients of filters.
template <int Points, int Coefficients>
struct FromPoints {
  static constexpr int inputs = Points, outputs = Coefficients;

  INGOT_INLINE static void apply(const Vec<float>* m, Vec<float>* c) {
    c[0] = m[0];
    if constexpr (Points > 1) {
      c[outputs - 1] = m[inputs - 1];
#pragma GCC unroll 4
      for (int pair = 0; pair < Points / 2 - 1; ++pair) {
        const Vec<float> by_parity[] = {m[1 + 2 * pair] + m[2 + 2 * pair], m[1 + 2 * pair] - m[2 + 2 * pair]};
        float power = 1;
#pragma GCC unroll 8
        for (int i = 0; i < outputs; ++i, power *= point_of_pair<Points>(pair)) {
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
  using V = decltype(load(0));
  V half_way[Down::outputs][Across::inputs];
#pragma GCC unroll 10
  for (int x = 0; x < Across::inputs; ++x) {
    V in[Down::inputs], out[Down::outputs];
#pragma GCC unroll 10
    for (int y = 0; y < Down::inputs; ++y) in[y] = load(y * Across::inputs + x);
    Down::apply(in, out);
#pragma GCC unroll 10
    for (int y = 0; y < Down::outputs; ++y) half_way[y][x] = out[y];
  }
#pragma GCC unroll 10
  for (int y = 0; y < Down::outputs; ++y) {
    V out[Across::outputs];
    Across::apply(half_way[y], out);
#pragma GCC unroll 10
    for (int x = 0; x < Across::outputs; ++x) store(y * Across::outputs + x, out[x]);
  }
}

// The same for all channels of some rows that lie anywhere, into rows at a pitch. Its sizes are arguments so
// that a program has only one copy of its code. A last vector overlaps the one before, so there must be
// channels for a whole one.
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
