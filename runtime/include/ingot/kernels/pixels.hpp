// The pixels that a convolution reads, as a list of addresses. Those in the padding point to one row of
// zeros, so padding is never stored, and the arithmetic has no branches.
#pragma once

#include "ingot/kernels/bands.hpp"
#include "ingot/kernels/steps.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// How filters move along one axis of a picture of `Pixels`, which has `Zeros` before it.
template <auto Pixels, Index Zeros = 0, Index Stride = 1, Index Dilation = 1>
struct Slide {
  static constexpr Size pixels = Pixels;
  static constexpr Index zeros = Zeros, stride = Stride, dilation = Dilation;
};

namespace detail {

template <Index Count>
alignas(line_bytes) inline constexpr float zeros[Count] = {};

struct Pixel {
  Index picture, y, x;
};

// Pictures with dense channels, whose strides start with those for (picture, y, x).
template <class SlideDown, class SlideAcross, class Strided>
class Pictures {
 public:
  using Down = SlideDown;
  using Across = SlideAcross;

  INGOT_INLINE Pictures(Strided pixels, const Scope& scope)
      : pixels_(pixels), rows_(resolve<Down::pixels>(scope)), columns_(resolve<Across::pixels>(scope)) {}

  // In a strip, `pixels` starts at the strip's first row. Rows beyond its windows may not have been computed.
  INGOT_INLINE Pictures(Strided pixels, const Strip& strip, Index taps_down) : Pictures(pixels, strip) {
    above_ = strip.first * Down::stride;
    rows_ = least(
        rows_, above_ + (strip.rows - 1) * Down::stride + (taps_down - 1) * Down::dilation + 1 - Down::zeros);
  }
  INGOT_INLINE Pictures(Strided pixels, const Scope& scope, Index /*taps_down*/) : Pictures(pixels, scope) {}

  // Lists `Height` by `Width` pixels, from the first that `result` reads.
  template <int Height, int Width, Index Channels>
  INGOT_INLINE void list(Pixel result, const float** to) const {
    const Index top = result.y * Down::stride - Down::zeros, left = result.x * Across::stride - Across::zeros;
    for (int i = 0; i < Height; ++i) {
      const Index y = top + i * Down::dilation;
      const Index row = result.picture * pixels_.template stride<0>() + y * pixels_.template stride<1>();
      for (int j = 0; j < Width; ++j) {
        const Index x = left + j * Across::dilation;
        const bool is_inside =
            std::size_t(above_ + y) < std::size_t(rows_) && std::size_t(x) < std::size_t(columns_);
        to[i * Width + j] =
            is_inside ? pixels_.data + (row + x * pixels_.template stride<2>()) : zeros<Channels>;
      }
    }
  }

 private:
  Strided pixels_;
  Index above_ = 0, rows_, columns_;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
