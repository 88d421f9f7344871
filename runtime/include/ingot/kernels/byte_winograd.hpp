// A convolution of bytes with 3 x 3 taps, for processors that have no instruction for an exact dot product of
// bytes. Winograd's method takes a quarter of the products, in 16 bits. Its points are 0, 1, -1, 2, -2 and
// infinity, so that all is in whole numbers and the results are exact.
#pragma once

#include "ingot/kernels/product.hpp"
#include "ingot/kernels/winograd.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The lanes are unsigned so that they wrap. The 16-bit values never overflow: data grow by 10 along each
// axis, and filters by 7.
using Shorts = Native<std::uint16_t>;
using Words = Native<std::uint32_t>;

struct ByteDataAtPoints {
  static constexpr int inputs = 6, outputs = 6;

  INGOT_INLINE static void apply(const Shorts* d, Shorts* t) {
    const Shorts even[] = {d[4] - 4 * d[2], d[4] - d[2]}, odd[] = {d[3] - 4 * d[1], 2 * (d[3] - d[1])};
    t[0] = 4 * (d[0] - d[2]) + even[1];
    t[1] = even[0] + odd[0], t[2] = even[0] - odd[0];
    t[3] = even[1] + odd[1], t[4] = even[1] - odd[1];
    t[5] = d[5] - d[3] - 2 * odd[1];
  }
};

template <int Point>
INGOT_INLINE Shorts byte_filter_at(Shorts first, Shorts middle, Shorts last) {
  if constexpr (Point == 0 || Point == 5) return 6 * (Point == 0 ? first : last);
  const Shorts even = Point < 3 ? first + last : first + 4 * last, odd = Point < 3 ? middle : middle + middle;
  return Point % 2 == 1 ? even + odd : even - odd;
}

// The transform back from the points, which gives 24 times the results.
struct ByteResultsFromPoints {
  static constexpr int inputs = 6, outputs = 4;

  INGOT_INLINE static void apply(const Words* m, Words* y) {
    const Words even[] = {4 * (m[1] + m[2]), m[3] + m[4]}, odd[] = {4 * (m[1] - m[2]), 2 * (m[3] - m[4])};
    y[0] = m[0] + even[1] - even[0];
    y[1] = odd[1] - odd[0];
    y[2] = 4 * even[1] - even[0];
    y[3] = 4 * (odd[1] + m[5]) - odd[0];
  }
};

// What all convolutions with `Vectors` of filters in a panel share. At the points, the even channels come
// before the odd ones, as widening parts them.
template <int Vectors>
struct BytePoints {
  using Sum = Vec<std::int32_t>;
  static constexpr int side = 6, points = side * side, tile = kernel_sizes::byte_winograd_tile;
  static constexpr int sums_pitch = (points + 1) * Vectors, results_pitch = tile * tile * Vectors;
  // Sums come back 24 * 24 = 9 * 64 times too large, and have wrapped. An inverse takes off the 9, and a
  // shift the 64. That leaves 26 bits, which hold the sum over this many channels.
  static constexpr Index most_channels = 64;
  static constexpr std::uint32_t inverse_of_nine = 0x38E38E39;
  static_assert(9 * most_channels * UINT8_MAX * -INT8_MIN < (1 << 25) && 9 * inverse_of_nine == 1);

  // Takes one tile of pixels to the points. The last vector of channels overlaps the one before.
  template <class T>
  INGOT_KERNEL static void transform_data(const T* const* pixels, Index channels, std::byte* to,
                                          Index pitch) {
    for (Index next = 0; next < channels; next += register_bytes) {
      const Index first = least(next, channels - register_bytes);
      const auto transform = [&]<int Parity>() INGOT_INLINE_LAMBDA {
        transform_both_ways<ByteDataAtPoints, ByteDataAtPoints>(
            [&](int i)
                INGOT_INLINE_LAMBDA { return field<T, Parity, std::int16_t>(load_words(pixels[i] + first)); },
            [&](int i, Shorts x) INGOT_INLINE_LAMBDA {
              __builtin_memcpy(to + i * pitch + Parity * channels + first, &x, sizeof x);
            });
      };
      transform.template operator()<0>();
      transform.template operator()<1>();
    }
  }

  // Filters for one row of the points, in the order (point, step, parity, vector). The weights stay bytes in
  // memory.
  static constexpr int filters_pitch = most_channels / 2 * Vectors + 2;
  template <int Row, class T>
  INGOT_KERNEL static void transform_filters(const T* packed, Index tap_stride, Index steps, int vectors,
                                             Shorts* to) {
    for (Index step = 0; step < steps; ++step, to += 2 * Vectors) {
      for (int v = 0; v < vectors; ++v, packed += register_bytes) {
        const auto transform = [&]<int Parity, int... Point>(std::integer_sequence<int, Point...>)
            INGOT_INLINE_LAMBDA {
          const auto tap = [&](int i) INGOT_INLINE_LAMBDA {
            return field<T, Parity, std::int16_t>(load_words(packed + i * tap_stride));
          };
          const auto column = [&](int x) INGOT_INLINE_LAMBDA {
            return byte_filter_at<Row>(tap(x), tap(3 + x), tap(6 + x));
          };
          const Shorts first = column(0), middle = column(1), last = column(2);
          ((to[Point * filters_pitch + Parity * Vectors + v] = byte_filter_at<Point>(first, middle, last)),
           ...);
        };
        transform.template operator()<0>(Sequence<side>{});
        transform.template operator()<1>(Sequence<side>{});
      }
    }
  }

  INGOT_KERNEL static void add_results(const Sum* sums, Index tiles, bool are_first, Sum* results) {
    const auto words = [](const Sum& x) INGOT_INLINE_LAMBDA { return Words(x.part[0].data); };
    for (Index i = 0; i < tiles * Vectors; ++i) {
      const Sum* from = sums + i / Vectors * sums_pitch + i % Vectors;
      Sum* to = results + i / Vectors * results_pitch + i % Vectors;
      transform_both_ways<ByteResultsFromPoints, ByteResultsFromPoints>(
          [&](int point) INGOT_INLINE_LAMBDA { return words(from[point * Vectors]); },
          [&](int pixel, Words x) INGOT_INLINE_LAMBDA {
            const auto exact = Words(Native<std::int32_t>(x * inverse_of_nine) >> 6);
            to[pixel * Vectors] =
                Sum(to_batch<std::int32_t>(are_first ? exact : words(to[pixel * Vectors]) + exact));
          });
    }
  }
};

template <class Shape, class A, class Epilogue>
struct ByteWinogradTask {
  using Columns = ProductPanels<Shape>;
  using Points = BytePoints<Columns::vectors>;
  using Sum = typename Points::Sum;
  using Grid = TileGrid<Shape, Tiles<Points::tile, Points::tile, 3, 3>, Slide<1>, Slide<1>>;
  static constexpr Index channels = Grid::channels;
  static constexpr Index data_pitch = kernel_sizes::byte_winograd_pitch(channels),
                         data_size = (Points::points + 1) * data_pitch;
  static constexpr Index block = round_up(ceil_div(channels, ceil_div(channels, Points::most_channels)), 4);
  static constexpr int tall = tallest_block(Columns::vectors, false);

  // Threads have tiles of their own, or else all take the same few tiles through panels of their own.
  INGOT_INLINE void run(const Scope& scope, Index slots) const {
    const Grid grid(scope);
    const Index parts =
        least(grid.threads(scope), most(1, slots / least(most(grid.count, 1), fewest_tiles_in_block)));
    const bool shares_tiles = grid.count < parts * fewest_tiles_in_block;
    const Range tiles{0, grid.count}, panels{0, Columns::count};
    const Index room = least(slots / parts, kernel_sizes::winograd_block);
    const Sizes sizes = scope;
    parallel(scope.threads, static_cast<int>(parts), [&](int part) {
      each_block(shares_tiles ? tiles : share_of(tiles, part, parts), room, tall, [&](Range own) {
        convolve(*this, sizes, own, shares_tiles ? share_of(panels, part, parts) : panels,
                 scratch + part * room * kernel_sizes::byte_winograd_slot(channels));
      });
    });
  }

  INGOT_KERNEL static void convolve(const ByteWinogradTask& shared, Sizes sizes, Range tiles, Range panels,
                                    std::byte* data) {
    const ByteWinogradTask task = shared;  // a copy keeps its pointers in registers
    const Grid grid(sizes);
    const Index count = tiles.end - tiles.begin;
    auto* const sums = reinterpret_cast<Sum*>(data + count * data_size);
    Sum* const results = sums + count * Points::sums_pitch;
    for (Index i = 0; i < count; ++i)
      task.transform_data(grid, grid.corner(tiles.begin + i), data + i * data_size);
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      const int vectors =
          ceil_div(Columns::is_whole(panel) ? Columns::width : Columns::last_width, Sum::width);
      for (Index first = 0; first < channels; first += block) {
        multiply(data + first, count,
                 task.filters + (panel * Columns::width * 9 * channels + first * vectors * Sum::width),
                 least(block, channels - first) / 4, vectors, sums);
        Points::add_results(sums, count, first == 0, results);
      }
      for (Index i = 0; i < count; ++i)
        task.finish(grid, grid.corner(tiles.begin + i), panel, results + i * Points::results_pitch);
    }
  }

  // A tile that reaches beyond the picture repeats its edge, for results that are dropped.
  INGOT_INLINE void transform_data(const Grid& grid, Pixel corner, std::byte* to) const {
    const typename Shape::A* pixels[Points::points];
    for (int i = 0; i < Points::points; ++i) {
      pixels[i] = a.data + corner.picture * a.template stride<0>() +
                  least(corner.y + i / Points::side, grid.height + 1) * a.template stride<1>() +
                  least(corner.x + i % Points::side, grid.width + 1) * a.template stride<2>();
    }
    Points::transform_data(pixels, channels, to, data_pitch);
  }

  // Multiplies one block of channels at all points, a row of points at a time.
  template <int Row = 0>
  INGOT_INLINE static void multiply_rows(const std::byte* data, Index tiles, const typename Shape::B* packed,
                                         Index steps, int vectors, Shorts* at_points, Sum* sums) {
    Points::template transform_filters<Row>(packed, channels * vectors * Sum::width, steps, vectors,
                                            at_points);
    multiply_row(data + Row * Points::side * data_pitch, tiles, at_points, steps,
                 sums + Row * Points::side * Columns::vectors);
    if constexpr (Row + 1 < Points::side)
      multiply_rows<Row + 1>(data, tiles, packed, steps, vectors, at_points, sums);
  }

  INGOT_KERNEL static void multiply(const std::byte* data, Index tiles, const typename Shape::B* packed,
                                    Index steps, int vectors, Sum* sums) {
    Shorts at_points[Points::side * Points::filters_pitch];
    if (vectors < Columns::vectors) __builtin_memset(at_points, 0, sizeof at_points);
    multiply_rows(data, tiles, packed, steps, vectors, at_points, sums);
  }

  INGOT_KERNEL static void multiply_row(const std::byte* data, Index tiles, const Shorts* at_points,
                                        Index steps, Sum* sums) {
    constexpr Index pair = Columns::vectors * lanes<std::int16_t>;
    using Steps = StridedSteps<Walk<2>{2, {batch, 2}, {2, channels / 2}, {2 * pair, pair}}, false>;
    for (int point = 0; point < Points::side; ++point) {
      Index row = 0;
      const auto blocks_of = [&]<int Height>() INGOT_INLINE_LAMBDA {
        using Rows = EvenRows<std::int16_t, Height, data_size / 2>;
        for (; row + Height <= tiles; row += Height) {
          call_multiply_block<GroupedTerms<std::int16_t, std::int16_t, false>, Columns::vectors * Sum::width,
                              Points::sums_pitch, Rows>(
              {reinterpret_cast<const std::int16_t*>(data + row * data_size + point * data_pitch)},
              reinterpret_cast<const std::int16_t*>(at_points + point * Points::filters_pitch),
              Steps{steps, {}}, sums + row * Points::sums_pitch + point * Columns::vectors, false);
        }
      };
      blocks_of.template operator()<tall>();
      blocks_of.template operator()<4>();
      blocks_of.template operator()<1>();
    }
  }

  INGOT_INLINE void finish(const Grid& grid, Pixel corner, Index panel, const Sum* results) const {
    const Index rows = least(Points::tile, grid.height - corner.y),
                columns = least(Points::tile, grid.width - corner.x);
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; ++x) {
        Columns::finish(site<Sum::width>(corner.picture, corner.y + y, corner.x + x, 0), panel,
                        results + (y * Points::tile + x) * Columns::vectors, epilogue);
      }
    }
  }

  A a;
  const typename Shape::B* filters;
  std::byte* scratch;
  Epilogue epilogue;
};

}  // namespace detail

// As `product`, for bytes of unlike signs. The rows are (pictures, height, width), and the depth is (3, 3,
// channels), whose taps have the strides of the pixels. The channels are dense, a multiple of 4, and at
// least 32. `scratch` has kernel_sizes::byte_winograd_slot bytes for each of `Slots`.
template <class Shape, auto Slots, class A, class Epilogue>
INGOT_INLINE void byte_convolution(const Scope& scope, A a, Packed<const typename Shape::B> filters,
                                   [[maybe_unused]] std::uint8_t* scratch, const Epilogue& epilogue) {
  using namespace detail;
  if constexpr (ByteDot<typename Shape::A, typename Shape::B, false>::takes ||
                ProductPanels<Shape>::vectors * register_bytes > kernel_sizes::byte_winograd_panel ||
                Shape::Depth::extents[2].fixed() < register_bytes) {
    product<Shape>(scope, a, filters, epilogue);
  } else {
    ByteWinogradTask<Shape, A, Epilogue>{a, filters.data, reinterpret_cast<std::byte*>(scratch), epilogue}
        .run(scope, resolve<Slots>(scope));
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
