// The pixels that a convolution reads, as a list of addresses. Those in the padding point to one row of
// zeros, so padding is never stored, and the arithmetic has no branches.
#pragma once

#include "ingot/kernels/steps.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <Index Count>
alignas(line_bytes) inline constexpr float zeros[Count] = {};

struct Pixel {
  Index picture, y, x;
};

// Lists `Down` by `Across` pixels from `first` on. `pictures` starts with strides for (picture, y, x), and
// has `height` by `width` pixels of dense channels.
template <int Down, int Across, Index Channels, class Pictures>
INGOT_INLINE void list_pixels(Pictures pictures, std::size_t height, std::size_t width, Pixel first,
                              const float** list) {
  for (int i = 0; i < Down; ++i) {
    const Index y = first.y + i;
    const Index row = first.picture * pictures.template stride<0>() + y * pictures.template stride<1>();
    for (int j = 0; j < Across; ++j) {
      const Index x = first.x + j;
      const bool is_inside = std::size_t(y) < height && std::size_t(x) < width;
      list[i * Across + j] =
          is_inside ? pictures.data + (row + x * pictures.template stride<2>()) : zeros<Channels>;
    }
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
