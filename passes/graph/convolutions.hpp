// Finds a convolution in the product over a window that `conv` writes.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// One over a single axis is taken as a picture of one row.
struct Convolution {
  Value picture;       // [n, height, width, channels], without the zeros that are narrower than the filters
  Value filters;       // [taps down, taps across, channels of a group, filters]
  Shape result;        // [n, height, width, filters]
  Axes padding{0, 0};  // before the picture
  Axes stride{1, 1}, dilation{1, 1};
};

// Only in f32, outside loops, and with one group or one for each channel and filter.
std::optional<Convolution> convolution_of(Value contraction);

}  // namespace ingot::passes
