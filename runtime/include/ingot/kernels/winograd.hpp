// Winograd's convolution, and the gradient of its filters. A block of tiles is taken to the points,
// multiplied at each point, and taken back, while it stays in the cache. A Shape's rows are (pictures,
// height, width).
#pragma once

#include "ingot/kernels/blocking.hpp"
#include "ingot/kernels/pixels.hpp"
#include "ingot/kernels/winograd_filters.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// Zeros around a picture, which are never stored.
template <Index Top, Index Left, Index Bottom, Index Right>
struct Padding {
  static constexpr Index top = Top, left = Left, bottom = Bottom, right = Right;
};

namespace detail {

// A block of more tiles would leave the second-level cache, and one of fewer would wait for its filters.
inline constexpr Index most_tiles_in_block = 30, fewest_tiles_in_block = 12;

// The tiles of all pictures in row-major order, and the scratch memory, which has a slot for each of some.
template <class Shape, class Tile, class Pad>
class TileGrid {
 public:
  static constexpr Index channels = Shape::Depth::extents[2].fixed();
  static constexpr Index filters = Shape::columns.fixed();
  // In a slot: from one point to the next, and the room for all.
  static constexpr Index data_pitch = kernel_sizes::winograd_pitch(channels);
  static constexpr Index data_size = (Tile::points + 1) * data_pitch;
  static constexpr Index results_size =
      kernel_sizes::winograd_slot(Tile::points, channels, filters) - data_size;

  INGOT_INLINE explicit TileGrid(Sizes sizes)
      : height(resolve<Shape::Rows::extents[1]>(sizes)),
        width(resolve<Shape::Rows::extents[2]>(sizes)),
        count(resolve<Shape::Rows::extents[0]>(sizes) * ceil_div(height, Tile::height) *
              ceil_div(width, Tile::width)) {}

  [[nodiscard]] INGOT_INLINE Pixel corner(std::size_t tile) const {
    const std::size_t across = ceil_div(width, Tile::width), down = ceil_div(height, Tile::height);
    return {Index(tile / across / down), Index(tile / across % down * Tile::height),
            Index(tile % across * Tile::width)};
  }

  // The threads that its products repay.
  [[nodiscard]] INGOT_INLINE Index threads(const Scope& scope) const {
    return most(1, least(scope.threads.count,
                         count * Tile::points * channels * filters / lanes<float> / steps_per_thread));
  }

  template <class Picture>
  INGOT_INLINE void transform_data(Picture picture, Range tiles, float* to) const {
    const Index rows = height + Shape::Depth::extents[0].fixed() - 1 - Pad::top - Pad::bottom;
    const Index columns = width + Shape::Depth::extents[1].fixed() - 1 - Pad::left - Pad::right;
    for (Index tile = tiles.begin; tile < tiles.end; ++tile, to += data_size) {
      const auto [own, y, x] = corner(tile);
      transform<DataAtPoints<Tile::height>, DataAtPoints<Tile::width>, channels>(
          picture, {own, y - Pad::top, x - Pad::left}, rows, columns, to);
    }
  }

  template <class Picture>
  INGOT_INLINE void transform_gradients(Picture picture, Range tiles, float* to) const {
    for (Index tile = tiles.begin; tile < tiles.end; ++tile, to += results_size) {
      transform<ValuesAtPoints<Tile::height, Tile::height>, ValuesAtPoints<Tile::width, Tile::width>,
                filters>(picture, corner(tile), height, width, to);
    }
  }

  Index height, width, count;

 private:
  template <class Down, class Across, Index Channels, class Picture>
  INGOT_INLINE static void transform(Picture picture, Pixel from, std::size_t rows, std::size_t columns,
                                     float* to) {
    static_assert(Channels >= lanes<float> && Picture::strides[Picture::rank - 1] == 1);
    const float* pixels[Down::inputs * Across::inputs];
    list_pixels<Down::inputs, Across::inputs, Channels>(picture, rows, columns, from, pixels);
    transform_rows<Down, Across>(pixels, Channels, to, kernel_sizes::winograd_pitch(Channels));
  }
};

INGOT_INLINE Range share_of(Range whole, Index part, Index parts) {
  const Index size = whole.end - whole.begin;
  return {whole.begin + size * part / parts, whole.begin + size * (part + 1) / parts};
}

// Cuts tiles into blocks of about one size and at most `room`, in whole multiples of `step` where those fit.
template <class Visit>
INGOT_INLINE void each_block(Range tiles, Index room, Index step, const Visit& visit) {
  const Index count = tiles.end - tiles.begin;
  if (count == 0) return;
  const Index size = least(room, round_up(ceil_div(count, ceil_div(count, room)), step));
  for (Index first = tiles.begin; first < tiles.end; first += size)
    visit(Range{first, least(first + size, tiles.end)});
}

template <class Shape, class Tile, class Pad, class Picture, class Epilogue>
struct WinogradTask {
  using Grid = TileGrid<Shape, Tile, Pad>;
  using Layout = FilterLayout<Shape, Tile>;
  using Columns = ProductPanels<Shape>;
  using Sum = Vec<float>;
  static constexpr int tall = tallest_block(Columns::vectors, false);
  static constexpr int sums_pitch = Tile::points * Columns::vectors + 1;  // from one tile to the next

  // With tiles enough, each thread has some to itself. Otherwise they share the tiles, and each has some
  // panels, so that the filters are still read only once.
  INGOT_INLINE void run(const Scope& scope, Index slots) const {
    const Grid grid(scope);
    const Index threads = grid.threads(scope);
    const Sizes sizes = scope;
    auto* const sums = reinterpret_cast<Sum*>(scratch + slots * Grid::data_size);
    if (grid.count >= threads * fewest_tiles_in_block || Columns::count < threads || threads == 1) {
      const Index parts = most(1, least(threads, slots / tall));
      parallel(scope.threads, static_cast<int>(parts), [&](int part) {
        const Index slot = slots / parts * part;
        each_block(share_of({0, grid.count}, part, parts), least(slots / parts, most_tiles_in_block), tall,
                   [&](Range tiles) {
                     transform(*this, sizes, tiles, scratch + slot * Grid::data_size);
                     convolve(*this, sizes, tiles, {0, Columns::count}, scratch + slot * Grid::data_size,
                              sums + slot * sums_pitch);
                   });
      });
      return;
    }
    each_block({0, grid.count}, slots, tall, [&](Range tiles) {
      parallel(scope.threads, static_cast<int>(threads), [&](int part) {
        const Range own = share_of(tiles, part, threads);
        transform(*this, sizes, own, scratch + (own.begin - tiles.begin) * Grid::data_size);
      });
      parallel(scope.threads, static_cast<int>(threads), [&](int part) {
        convolve(*this, sizes, tiles, share_of({0, Columns::count}, part, threads), scratch,
                 sums + part * slots * sums_pitch);
      });
    });
  }

  INGOT_KERNEL static void transform(const WinogradTask& task, Sizes sizes, Range tiles, float* data) {
    Grid(sizes).transform_data(task.picture, tiles, data);
  }

  INGOT_KERNEL static void convolve(const WinogradTask& shared, Sizes sizes, Range tiles, Range panels,
                                    const float* data, Sum* sums) {
    const WinogradTask task = shared;  // a copy keeps its pointers in registers
    const Grid grid(sizes);
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      Columns::each({panel, panel + 1}, [&]<int Width>(Index /*first*/) {
        for (int point = 0; point < Tile::points; ++point) {
          multiply<round_up(Width, Sum::width)>(data + point * Grid::data_pitch, tiles.end - tiles.begin,
                                                task.filters + Layout::template offset<Width>(panel, point),
                                                sums + point * Columns::vectors);
        }
      });
      for (Index tile = tiles.begin; tile < tiles.end; ++tile)
        task.finish(grid, grid.corner(tile), panel, sums + (tile - tiles.begin) * sums_pitch);
    }
  }

  // At one point. Each block of rows fetches a share of the next point's filters.
  template <int Width>
  INGOT_INLINE static void multiply(const float* data, Index tiles, const float* filters, Sum* sums) {
    using Steps = StridedSteps<Walk<1>{1, {Grid::channels}, {1}, {Width}}, false>;
    constexpr std::size_t bytes = Grid::channels * Width * sizeof(float);
    Index row = 0;
    std::size_t fetched = 0;
    const auto blocks_of = [&]<int Height>() INGOT_INLINE_LAMBDA {
      using Rows = EvenRows<float, Height, Grid::data_size>;
      for (; row + Height <= tiles; row += Height, fetched += Grid::channels * line_bytes) {
        const FetchingSteps<Steps> steps{{Grid::channels, {}},
                                         reinterpret_cast<std::uintptr_t>(filters) + bytes + fetched % bytes};
        call_multiply_block<SingleTerms<float, float, float>, Width, sums_pitch, Rows>(
            {data + row * Grid::data_size}, filters, steps, sums + row * sums_pitch, false);
      }
    };
    blocks_of.template operator()<tall>();
    blocks_of.template operator()<2>();
    blocks_of.template operator()<1>();
  }

  INGOT_INLINE void finish(const Grid& grid, Pixel corner, Index panel, const Sum* sums) const {
    Sum results[Tile::height * Tile::width * Columns::vectors];
    transform_vectors<FromPoints<Tile::height, Tile::height>, FromPoints<Tile::width, Tile::width>,
                      Columns::vectors>(
        sums, ceil_div(Columns::is_whole(panel) ? Columns::width : Columns::last_width, Sum::width), results);
    const Index rows = least(Tile::height, grid.height - corner.y),
                columns = least(Tile::width, grid.width - corner.x);
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; ++x) {
        Columns::finish(site<Sum::width>(corner.picture, corner.y + y, corner.x + x, 0), panel,
                        results + (y * Tile::width + x) * Columns::vectors, epilogue);
      }
    }
  }

  Picture picture;
  const float* filters;
  float* scratch;
  Epilogue epilogue;
};

// At each point, the sum over the tiles of the outer product of their data and their results' gradients.
template <class Shape, class Tile, class Pad>
struct WinogradOuter {
  using Grid = TileGrid<Shape, Tile, Pad>;
  using Columns = ProductPanels<Shape>;
  using Steps = StridedSteps<Walk<1>{1, {batch}, {Grid::data_size}, {Grid::results_size}}, false>;
  using Height = Heights<Grid::channels, tallest_block(Columns::vectors, true), Columns::vectors>;

  // Each block loads and stores all the sums, so it is larger than those of a convolution.
  static constexpr Index most_tiles = 48;

  INGOT_KERNEL static void add(const float* data, const float* gradients, Index tiles, Range points,
                               float* sums) {
    for (int point = points.begin; point < points.end; ++point) {
      Columns::each({0, Columns::count}, [&]<int Width>(Index first) {
        constexpr int vectors = ceil_div(Width, lanes<float>);
        auto* own = reinterpret_cast<Vec<float>*>(
            sums + FilterLayout<Shape, Tile>::template offset<Width>(first / Columns::width, point));
        const auto add_block = [&]<int Rows>(Index channel) INGOT_INLINE_LAMBDA {
          call_multiply_block<SingleTerms<float, float, float>, vectors * lanes<float>, vectors,
                              EvenRows<float, Rows, 1>>(
              {data + point * Grid::data_pitch + channel},
              gradients + point * kernel_sizes::winograd_pitch(Grid::filters) + first,
              FetchingSteps<Steps>{{tiles, {}},
                                   reinterpret_cast<std::uintptr_t>(own + (channel + Rows) * vectors)},
              own + channel * vectors, true);
        };
        constexpr Index whole = round_down(Grid::channels, Height::tall);
        for (Index channel = 0; channel < whole; channel += Height::tall)
          add_block.template operator()<Height::tall>(channel);
        if constexpr (Height::low != 0) add_block.template operator()<Height::low>(whole);
      });
    }
  }
};

}  // namespace detail

// Calls epilogue(at, sum) as `product` does. `picture` has strides for the rows and the depth, from its first
// pixel that is no padding. `scratch` has kernel_sizes::winograd_slot floats for each of `Slots`.
template <class Shape, class Tile, class Pad, auto Slots, class Picture, class Epilogue>
inline void winograd(const Scope& scope, Picture picture, Packed<const float> filters, float* scratch,
                     const Epilogue& epilogue) {
  detail::WinogradTask<Shape, Tile, Pad, Picture, Epilogue>{picture, filters.data, scratch, epilogue}.run(
      scope, resolve<Slots>(scope));
}

// Adds the filters' gradient to `sums`, at the points. `gradients` are the results', with strides (rows...,
// 1).
template <class Shape, class Tile, class Pad, auto Slots, class Picture, class Gradients>
inline void winograd_outer(const Scope& scope, Picture picture, Gradients gradients, Packed<float> sums,
                           float* scratch) {
  using namespace detail;
  using Outer = WinogradOuter<Shape, Tile, Pad>;
  using Grid = typename Outer::Grid;
  const Grid grid(scope);
  const Index threads = least(grid.threads(scope), Tile::points);
  const Index slots = least(resolve<Slots>(scope), Outer::most_tiles);
  float* const transformed = scratch + slots * Grid::data_size;
  each_block({0, grid.count}, slots, 1, [&](Range tiles) {
    parallel(scope.threads, static_cast<int>(threads), [&](int part) {
      const Range own = share_of(tiles, part, threads);
      grid.transform_data(picture, own, scratch + (own.begin - tiles.begin) * Grid::data_size);
      grid.transform_gradients(gradients, own, transformed + (own.begin - tiles.begin) * Grid::results_size);
    });
    parallel(scope.threads, static_cast<int>(threads), [&](int part) {
      Outer::add(scratch, transformed, tiles.end - tiles.begin, share_of({0, Tile::points}, part, threads),
                 sums.data);
    });
  });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
