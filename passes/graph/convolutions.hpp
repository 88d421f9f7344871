// Finds a convolution in the product over a window that `conv` writes.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// A convolution over a single axis is taken as one over a picture of one row.
struct Convolution {
  Value picture;       // [n, height, width, channels], without any padding narrower than the filters
  Value filters;       // [taps down, taps across, channels of a group, filters]
  Shape result;        // [n, height, width, filters]
  Axes padding{0, 0};  // before the picture
  Axes stride{1, 1}, dilation{1, 1};
};

// Finds only convolutions in f32 and outside loops, with either one group or a group for each channel and
// filter.
std::optional<Convolution> convolution_of(Value contraction);

}  // namespace ingot::passes
