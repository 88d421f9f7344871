// Filters at Winograd's points, as panels that a convolution reads from start to end, and the way back for
// their gradients. A Shape's depth is (taps down, taps across, channels).
#pragma once

#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/winograd_transforms.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// The results that one tile of a convolution covers, and its filters' taps.
template <int Height, int Width, int TapsDown, int TapsAcross>
struct Tiles {
  static constexpr int height = Height, width = Width, taps_down = TapsDown, taps_across = TapsAcross;
  static constexpr int points_down = kernel_sizes::winograd_points(Height, TapsDown),
                       points_across = kernel_sizes::winograd_points(Width, TapsAcross),
                       points = points_down * points_across;
};

namespace detail {

// A matrix of channels by filters for each point. Each panel has its part of all of them.
template <class Shape, class Tile>
struct FilterLayout {
  using Columns = ProductPanels<Shape>;
  static constexpr Index channels = Shape::Depth::extents[2].fixed();

  template <int Width>
  INGOT_INLINE static Index offset(Index panel, int point) {
    return (panel * Columns::width * Tile::points + point * round_up(Width, lanes<float>)) * channels;
  }
};

// Where a vector of filters lies for one channel, as given and packed. Only the packed ones are padded.
struct FilterVector {
  Index tap_strides[2], lane_stride, point_stride;
  int live;
};

template <class Tile>
struct FilterTransform {
  static constexpr int taps_down = Tile::taps_down, taps_across = Tile::taps_across;
  static constexpr int down = Tile::points_down, across = Tile::points_across;

  struct Reciprocals {
    constexpr Reciprocals() {
      for (int i = 0; i < Tile::points; ++i)
        at[i] = static_cast<float>(1 / (divisor_at<down>(i / across) * divisor_at<across>(i % across)));
    }

    float at[Tile::points] = {};
  };
  static constexpr Reciprocals reciprocals{};

  INGOT_INLINE static Vec<float> divided(Vec<float> x, int point) { return x * reciprocals.at[point]; }

  INGOT_INLINE static Index tap(const FilterVector& at, int i) {
    return i / taps_across * at.tap_strides[0] + i % taps_across * at.tap_strides[1];
  }

  INGOT_KERNEL static void apply(const float* given, float* packed, const FilterVector& at) {
    Vec<float> taps[taps_down * taps_across];
#pragma GCC unroll 1
    for (int i = 0; i < taps_down * taps_across; ++i)
      taps[i] = load_spaced<lanes<float>>(given + tap(at, i), at.lane_stride, at.live);
    transform_both_ways<ValuesAtPoints<down, taps_down>, ValuesAtPoints<across, taps_across>>(
        [&](int i) INGOT_INLINE_LAMBDA { return taps[i]; },
        [&](int i, Vec<float> x)
            INGOT_INLINE_LAMBDA { store_lanes<lanes<float>>(packed + i * at.point_stride, divided(x, i)); });
  }

  // The transform back from the points, which adds to `given`.
  INGOT_KERNEL static void apply(float* given, const float* packed, const FilterVector& at) {
    float taps[taps_down * taps_across][lanes<float>];
    transform_both_ways<FromPoints<down, taps_down>, FromPoints<across, taps_across>>(
        [&](int i) INGOT_INLINE_LAMBDA {
          return divided(load_lanes<lanes<float>>(packed + i * at.point_stride), i);
        },
        [&](int i, Vec<float> x) INGOT_INLINE_LAMBDA { store_lanes<lanes<float>>(taps[i], x); });
    for (int lane = 0; lane < at.live; ++lane) {
#pragma GCC unroll 9
      for (int i = 0; i < taps_down * taps_across; ++i)
        given[lane * at.lane_stride + tap(at, i)] += taps[i][lane];
    }
  }
};

// `Given` has strides (taps down, taps across, channels, filters).
template <class Shape, class Tile, class Given, class T>
struct FilterTask {
  using Layout = FilterLayout<Shape, Tile>;
  using Columns = ProductPanels<Shape>;

  INGOT_KERNEL static void run(Sizes /*sizes*/, const Region& region, const void* operands) {
    const auto [given, packed] = *static_cast<const FilterTask*>(operands);
    Columns::each(region.panels, [&, given = given, packed = packed]<int Width>(Index first) {
      constexpr int pitch = round_up(Width, lanes<float>);
      FilterVector at{{given.template stride<0>(), given.template stride<1>()},
                      given.template stride<3>(),
                      pitch * Layout::channels,
                      0};
      for (Index channel = region.rows.begin; channel < region.rows.end; ++channel) {
        for (int column = 0; column < Width; column += lanes<float>) {
          at.live = least(lanes<float>, Width - column);
          FilterTransform<Tile>::apply(
              given.data + channel * given.template stride<2>() + (first + column) * at.lane_stride,
              packed + Layout::template offset<Width>(first / Columns::width, 0) + channel * pitch + column,
              at);
        }
      }
    });
  }

  INGOT_INLINE void operator()(const Scope& scope) const {
    constexpr Index steps = 8 * Tile::points * Layout::channels * Columns::count * Columns::vectors;
    run_region(scope, steps, {{0, 1}, {0, Layout::channels}, {0, Columns::count}}, 1, *this);
  }

  Given given;
  T* packed;
};

}  // namespace detail

template <class Shape, class Tile, class Filters>
inline void pack_filters(const Scope& scope, Filters filters, Packed<float> packed) {
  detail::FilterTask<Shape, Tile, Filters, float>{filters, packed.data}(scope);
}

// Adds a packed gradient to the filters' own.
template <class Shape, class Tile, class Filters>
inline void unpack_filters(const Scope& scope, Packed<const float> packed, Filters filters) {
  detail::FilterTask<Shape, Tile, Filters, const float>{filters, packed.data}(scope);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
