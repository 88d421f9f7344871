#include "compiler/onnx/window.hpp"

#include <algorithm>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/layout.hpp"

namespace ingot::onnx_import {
namespace {

Dim unless_negative(const Dim& padding) {
  if (padding.max() <= 0) return 0;
  if (padding.min() < 0) fixed(padding, "padding that only some sizes need");
  return padding;
}

}  // namespace

Ints per_axis(const Operation& o, std::string_view name, Index count, Index least) {
  constexpr Index most = 1 << 20;
  Ints values = o.ints(name, Ints(count, least));
  if (std::ssize(values) != count ||
      !std::ranges::all_of(values, [&](Index n) { return n >= least && n <= most; })) {
    refuse("attribute '{}' needs {} numbers from {} to {}", name, count, least, most);
  }
  return values;
}

std::string_view auto_pad(const Operation& o) {
  return o.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void share_padding(Window& window, const Dim& total, bool extra_at_end) {
  const Dim half = total / 2;
  window.low = extra_at_end ? half : total - half;
  window.high = total - window.low;
}

Windows read_windows(const Operation& o, const Ints& sizes) {
  const Value x = o.input(0);
  const Index count = std::ssize(sizes);
  if (count == 0 || x.rank() != count + first_spatial_axis) {
    refuse("the kernel {} does not fit {}", json(sizes), to_string(x.shape()));
  }
  const Ints strides = per_axis(o, "strides", count, 1);
  const Ints dilations = per_axis(o, "dilations", count, 1);
  const Ints pads = auto_pad(o) == "NOTSET" ? per_axis(o, "pads", 2 * count, 0) : Ints(2 * count);
  Windows windows;
  for (Index i = 0; i < count; ++i) {
    const Dim& input = x.dim(first_spatial_axis + i);
    if (input == 0 || sizes[i] == 0) refuse("an empty image or kernel is not supported");
    windows.push_back({input, sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return windows;
}

Windows sliding_windows(const Operation& o, const Ints& sizes) {
  Windows windows = read_windows(o, sizes);
  for (Window& w : windows) {
    if (auto_pad(o).starts_with("SAME")) {
      const Dim needed = (w.input - 1) / w.stride * w.stride + w.span() - w.input;
      share_padding(w, unless_negative(needed), auto_pad(o) == "SAME_UPPER");
    }
    // Rounding up adds no window that starts in the padding.
    if (o.flag("ceil_mode") && auto_pad(o) == "NOTSET")
      w.overhang = std::min(w.stride, w.span() - w.high.fixed()) - 1;
    w.output = w.positions(w.low + w.high + w.overhang);
    if (w.output.min() < 1) {
      refuse("a window of {} does not fit an axis of {}{}", w.span(), to_string(w.input),
             w.input.is_fixed()
                 ? ""
                 : fmt::format(", which can be {}; start its range higher with --dim NAME=MIN:MAX",
                               w.input.min()));
    }
  }
  return windows;
}

Value pad_image(const Value& x, Shape low, Shape high, const Scalar& value) {
  low.insert(low.begin(), first_spatial_axis, 0);
  high.insert(high.begin(), first_spatial_axis, 0);
  return pad(x, low, high, value);
}

Value padded_beforehand(const Value& x, Windows& windows, const Scalar& value) {
  const Shape low = each(windows, &Window::low);
  Shape high;
  for (Window& w : windows) {
    high.push_back(w.reach().is_fixed() ? w.reach() : w.high + w.overhang);
    w.input += w.low + high.back();
    w.low = w.high = 0;
  }
  return pad_image(x, low, high, value);
}

bool pads_evenly(const Window& w) {
  return w.low.is_fixed() && w.low.fixed() >= 0 && w.positions(2 * w.low) == w.output;
}

Value window_op(std::string_view op, const Values& operands, const Windows& windows, Attributes attributes) {
  const auto add = [&](std::string_view name, const Shape& values, const Shape& otherwise) {
    if (values != otherwise) attributes.emplace_back(name, values);
  };
  const Shape all_one = ones(std::ssize(windows));
  add("stride", each(windows, &Window::stride), op == "conv" ? all_one : each(windows, &Window::size));
  add("padding", each(windows, &Window::low), Shape(windows.size()));
  add("dilation", each(windows, &Window::dilation), all_one);
  return operands.front().draft().op(op, operands, attributes);
}

}  // namespace ingot::onnx_import
