// A convolution with one filter for each channel. A run of neighbouring results stays in registers, and each
// pixel is loaded once for all of them. A Shape's rows are (pictures, height, width), and its depth is the
// taps.
#pragma once

#include "ingot/kernels/multiply_add.hpp"
#include "ingot/kernels/pixels.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

namespace detail {

template <class Shape, class Picture, class Filters, class Epilogue>
struct DepthwiseTask {
  using Sum = Vec<float>;
  static constexpr Index channels = Shape::columns.fixed();
  static constexpr int taps_down = Shape::Depth::extents[0].fixed(),
                       taps_across = Shape::Depth::extents[1].fixed();

  // The results of one run, as many as there are registers for, and so that a row has runs of one length.
  static constexpr Index width = Shape::Rows::extents[2].fixed();
  static constexpr int run_length = width > 0 ? ceil_div(width, ceil_div(width, 8)) : 8;
  static constexpr int span = (run_length - 1) * Picture::Across::stride + taps_across;

  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    const DepthwiseTask task = *static_cast<const DepthwiseTask*>(operands);
    const Index row_length = resolve<Shape::Rows::extents[2]>(sizes);
    for (Index picture = region.stack.begin; picture < region.stack.end; ++picture) {
      for (Index y = region.rows.begin; y < region.rows.end; ++y) {
        for (Index x = 0; x < row_length; x += run_length)
          task.compute_run({picture, y, x}, width % run_length == 0 && width > 0
                                                ? run_length
                                                : least(run_length, row_length - x));
      }
    }
  }

  INGOT_INLINE void compute_run(Pixel first, Index count) const {
    const float* pixels[taps_down * span];
    picture.template list<taps_down, span, channels>(first, pixels);
    const auto finish = [&]<int Live>(Index channel) INGOT_INLINE_LAMBDA {
      Sum sums[run_length];
      add_taps<Live>(pixels, channel, sums);
#pragma GCC unroll 1
      for (Index i = 0; i < count; ++i)
        epilogue(site<Sum::width, Live>(first.picture, first.y, first.x + i, channel), sums[i]);
    };
    constexpr Index whole = round_down(channels, Sum::width);
    for (Index channel = 0; channel < whole; channel += Sum::width)
      finish.template operator()<Sum::width>(channel);
    if constexpr (whole < channels) finish.template operator()<channels - whole>(whole);
  }

  template <int Live>
  INGOT_INLINE void add_taps(const float* const* pixels, Index channel, Sum* results) const {
    Sum sums[run_length];
#pragma GCC unroll 8
    for (Sum& sum : sums) sum = 0.0F;
#pragma GCC unroll 1
    for (int row = 0; row < taps_down; ++row, pixels += span) {
      Sum taps[taps_across];
#pragma GCC unroll 8
      for (int i = 0; i < taps_across; ++i)
        taps[i] = load_lanes<Sum::width, Live>(filters.data + row * filters.template stride<0>() +
                                               i * filters.template stride<1>() + channel);
#pragma GCC unroll 64
      for (int column = 0; column < span; ++column) {
        const Sum pixel(
            rounded(load_lanes<Sum::width, Live>(pixels[column] + channel).part[0]));  // in a register
#pragma GCC unroll 8
        for (int i = 0; i < run_length; ++i) {
          const int tap = column - i * Picture::Across::stride;
          if (0 <= tap && tap < taps_across) sums[i] = fma(pixel, taps[tap], sums[i]);
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < run_length; ++i) results[i] = sums[i];
  }

  Picture picture;
  Filters filters;
  Epilogue epilogue;
};

}  // namespace detail

// Calls epilogue(at, sum) as `product` does. `Down` and `Across` are Slides without dilation. `pixels` has
// strides for (pictures, down, across), and `filters` for the taps. The channels of both are dense. The scope
// may be a Strip.
template <class Shape, class Down, class Across, class Pixels, class Filters, class Epilogue>
inline void depthwise(const auto& scope, Pixels pixels, Filters filters, const Epilogue& epilogue) {
  using Rows = typename Shape::Rows;
  using Picture = detail::Pictures<Down, Across, Pixels>;
  const Picture picture(pixels, scope, Shape::Depth::extents[0].fixed());
  const Index steps = Rows::count(scope) * Shape::Depth::count(scope) * Shape::columns.fixed() / lanes<float>;
  detail::run_region(scope, steps,
                     {{0, resolve<Rows::extents[0]>(scope)}, {0, resolve<Rows::extents[1]>(scope)}, {0, 1}},
                     1, detail::DepthwiseTask<Shape, Picture, Filters, Epilogue>{picture, filters, epilogue});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
