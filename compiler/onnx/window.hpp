// The sliding windows that convolutions and pools share, from their attributes.
#pragma once

#include "compiler/onnx/operation.hpp"

namespace ingot::onnx_import {

inline constexpr Index first_spatial_axis = 2;

// How a window moves along one spatial axis.
struct Window {
  Dim input = 0;
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Dim low = 0;
  Dim high = 0;
  Index overhang = 0;  // how much further a window may reach, when the output's size is rounded up
  Dim output = 0;

  [[nodiscard]] Index span() const { return (size - 1) * dilation + 1; }
  // The padding that the last window reaches.
  [[nodiscard]] Dim reach() const { return (output - 1) * stride + span() - low - input; }
  [[nodiscard]] Dim positions(const Dim& padding) const { return (input + padding - span()) / stride + 1; }
};
using Windows = std::vector<Window>;

template <class Member>
Shape each(const Windows& windows, Member Window::*member) {
  Shape values;
  for (const Window& window : windows) values.push_back(window.*member);
  return values;
}

// An attribute with `count` numbers. Each is at least `least`, which is also the default.
Ints per_axis(const Operation& o, std::string_view name, Index count, Index least);
std::string_view auto_pad(const Operation& o);

// Divides the padding between both ends. `extra_at_end` says which gets the rest of an odd total.
void share_padding(Window& window, const Dim& total, bool extra_at_end);

// Windows of these sizes as the attributes state them: without the output's size, and before auto_pad is
// applied.
Windows read_windows(const Operation& o, const Ints& sizes);
// The same with both of those worked out, for a convolution or a pool.
Windows sliding_windows(const Operation& o, const Ints& sizes);

// `low` and `high` have an amount for each spatial axis.
Value pad_image(const Value& x, Shape low, Shape high, const Scalar& value = {});
// Moves the padding out of the windows and into the image.
Value padded_beforehand(const Value& x, Windows& windows, const Scalar& value = {});
// Whether padding both ends by `low` gives the same windows, as the format's ops would place them.
bool pads_evenly(const Window& w);

// A `conv` or a pool of the graph format, with the attributes that place these windows.
Value window_op(std::string_view op, const Values& operands, const Windows& windows, Attributes attributes);

}  // namespace ingot::onnx_import
