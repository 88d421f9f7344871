// Winograd's convolution, and the gradient of its filters. A block of tiles is taken to the points,
// multiplied at each point, and taken back, while it stays in the cache. A Shape's rows are (pictures,
// height, width).
#pragma once

#include "ingot/kernels/blocking.hpp"
#include "ingot/kernels/pixels.hpp"
#include "ingot/kernels/winograd_filters.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

namespace detail {

// A block of fewer tiles would wait for its filters.
inline constexpr Index fewest_tiles_in_block = 12;

// The tiles of all pictures in row-major order, and the layout of the scratch memory's slots, each of which
// holds one tile. With dilation, a tile's results lie as far apart as its taps, and as many tiles interleave.
template <class Shape, class Tile, class Down, class Across>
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
        count(resolve<Shape::Rows::extents[0]>(sizes) * tiles_along<Tile::height, Down>(height) *
              tiles_along<Tile::width, Across>(width)) {}

  [[nodiscard]] INGOT_INLINE Pixel corner(std::size_t tile) const {
    const std::size_t across = tiles_along<Tile::width, Across>(width),
                      down = tiles_along<Tile::height, Down>(height);
    return {Index(tile / across / down), first_result<Tile::height, Down>(tile / across % down),
            first_result<Tile::width, Across>(tile % across)};
  }

  // How many threads are worth waking. Pixels and results move between the threads' caches too, so each
  // thread needs more work than in a plain product.
  [[nodiscard]] INGOT_INLINE Index threads(const Scope& scope) const {
    return most(1, least(scope.threads.count,
                         count * Tile::points * channels * filters / lanes<float> / (4 * steps_per_thread)));
  }

  template <class Picture>
  INGOT_INLINE void transform_data(const Picture& picture, Range tiles, float* to) const {
    transform<DataAtPoints<Tile::points_down>, DataAtPoints<Tile::points_across>, channels>(picture, tiles,
                                                                                            to, data_size);
  }

  template <class Picture>
  INGOT_INLINE void transform_gradients(const Picture& picture, Range tiles, float* to) const {
    transform<ValuesAtPoints<Tile::points_down, Tile::height>,
              ValuesAtPoints<Tile::points_across, Tile::width>, filters>(picture, tiles, to, results_size);
  }

  Index height, width, count;

 private:
  template <int Length, class Along>
  INGOT_INLINE static Index tiles_along(Index results) {
    return ceil_div(results, Length * Along::dilation) * Along::dilation;
  }

  template <int Length, class Along>
  INGOT_INLINE static Index first_result(std::size_t tile) {
    return tile / Along::dilation * Along::dilation * Length + tile % Along::dilation;
  }

  template <class Columns, class Rows, Index Channels, class Picture>
  INGOT_INLINE void transform(const Picture& picture, Range tiles, float* to, Index slot) const {
    static_assert(Channels >= lanes<float>);
    for (Index tile = tiles.begin; tile < tiles.end; ++tile, to += slot) {
      const float* pixels[Columns::inputs * Rows::inputs];
      picture.template list<Columns::inputs, Rows::inputs, Channels>(corner(tile), pixels);
      transform_rows<Columns, Rows>(pixels, Channels, to, kernel_sizes::winograd_pitch(Channels));
    }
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

template <class Shape, class Tile, class Picture, class Epilogue>
struct WinogradTask {
  using Down = typename Picture::Down;
  using Across = typename Picture::Across;
  using Grid = TileGrid<Shape, Tile, Down, Across>;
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
        each_block(share_of({0, grid.count}, part, parts), least(slots / parts, kernel_sizes::winograd_block),
                   tall, [&](Range tiles) {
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
        const Index pace =
            Fetching::pace_for(round_up(Width, Sum::width) * sizeof(float), tiles.end - tiles.begin);
        for (int point = 0; point < Tile::points; ++point) {
          multiply<round_up(Width, Sum::width)>(data + point * Grid::data_pitch, tiles.end - tiles.begin,
                                                task.filters + Layout::template offset<Width>(panel, point),
                                                pace, sums + point * Columns::vectors);
        }
      });
      for (Index tile = tiles.begin; tile < tiles.end; ++tile)
        task.finish(grid, grid.corner(tile), panel, sums + (tile - tiles.begin) * sums_pitch);
    }
  }

  // Multiplies the tiles by the filters at one point. Each row fetches a share of the next point's filters.
  template <int Width>
  INGOT_INLINE static void multiply(const float* data, Index tiles, const float* filters, Index pace,
                                    Sum* sums) {
    using Steps = StridedSteps<Walk<1>{1, {Grid::channels}, {1}, {Width}}, false>;
    constexpr Index step_bytes = Width * sizeof(float);
    Fetching ahead{reinterpret_cast<std::uintptr_t>(filters) + Grid::channels * step_bytes};
    Index row = 0;
    const auto blocks_of = [&]<int Height>() INGOT_INLINE_LAMBDA {
      using Rows = EvenRows<float, Height, Grid::data_size>;
      for (; row + Height <= tiles; row += Height, ahead.next += Grid::channels * ahead.pace) {
        ahead.pace = least(line_bytes, Height * pace);
        const FetchingSteps<Steps> steps{{Grid::channels, {}}, ahead};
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
    transform_vectors<FromPoints<Tile::points_down, Tile::height>,
                      FromPoints<Tile::points_across, Tile::width>, Columns::vectors>(
        sums, ceil_div(Columns::is_whole(panel) ? Columns::width : Columns::last_width, Sum::width), results);
    const Index rows = least(Tile::height, ceil_div(grid.height - corner.y, Down::dilation)),
                columns = least(Tile::width, ceil_div(grid.width - corner.x, Across::dilation));
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; ++x) {
        Columns::finish(site<Sum::width>(corner.picture, corner.y + y * Down::dilation,
                                         corner.x + x * Across::dilation, 0),
                        panel, results + (y * Tile::width + x) * Columns::vectors, epilogue);
      }
    }
  }

  Picture picture;
  const float* filters;
  float* scratch;
  Epilogue epilogue;
};

// At each point, the sum over the tiles of the outer product of their data and their results' gradients.
template <class Shape, class Tile, class Down, class Across>
struct WinogradOuter {
  using Grid = TileGrid<Shape, Tile, Down, Across>;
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
                                   {reinterpret_cast<std::uintptr_t>(own + (channel + Rows) * vectors)}},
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

// Calls epilogue(at, sum) as `product` does. `Down` and `Across` are Slides of stride 1. `pixels` has strides
// for (pictures, down, across). `scratch` has kernel_sizes::winograd_slot floats for each of `Slots`. The
// scope may be a Strip.
template <class Shape, class Tile, class Down, class Across, auto Slots, class Pixels, class Epilogue>
inline void winograd(const auto& scope, Pixels pixels, Packed<const float> filters, float* scratch,
                     const Epilogue& epilogue) {
  using Picture = detail::Pictures<Down, Across, Pixels>;
  detail::WinogradTask<Shape, Tile, Picture, Epilogue>{
      {pixels, scope, Tile::taps_down}, filters.data, scratch, epilogue}
      .run(scope, resolve<Slots>(scope));
}

// Adds the filters' gradient to `sums`, at the points. `of_results` has strides (rows..., 1).
template <class Shape, class Tile, class Down, class Across, auto Slots, class Pixels, class Gradients>
inline void winograd_outer(const Scope& scope, Pixels pixels, Gradients of_results, Packed<float> sums,
                           float* scratch) {
  using namespace detail;
  const Pictures<Down, Across, Pixels> picture(pixels, scope);
  const Pictures<Slide<Shape::Rows::extents[1], 0, 1, Down::dilation>,
                 Slide<Shape::Rows::extents[2], 0, 1, Across::dilation>, Gradients>
      gradients(of_results, scope);
  using Outer = WinogradOuter<Shape, Tile, Down, Across>;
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
