// Convolutions, plain and transposed, and Col2Im.
#include <algorithm>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/window.hpp"

namespace ingot::onnx_import {
namespace {

void require_volume(const Windows& windows) {
  if (windows.size() > 3) refuse("{} spatial axes are not supported", windows.size());
}

// The operands are the image, the weights and perhaps a bias.
Value convolve(const Operation& o, Values operands, Windows windows) {
  require_volume(windows);
  Value& x = operands[0];
  const Index groups = o.integer("group", 1);
  o.draft.equate(x.dim(1), operands[1].dim(1) * groups);
  if (!std::ranges::all_of(windows, pads_evenly)) x = padded_beforehand(x, windows);
  Attributes attributes;
  if (groups != 1) attributes.emplace_back("groups", groups);
  if (!is_float(x.dtype())) attributes.emplace_back("dtype", x.dtype());
  return window_op("conv", operands, windows, attributes);
}

Ints kernel_sizes(const Value& weights) {
  return fixed(part(weights.shape(), first_spatial_axis, weights.rank()), "a window's size");
}

Value conv(const Operation& o) {
  Values operands{o.input(0), o.input(1)};
  if (o.has_input(2)) operands.push_back(o.input(2));
  return convolve(o, operands, sliding_windows(o, kernel_sizes(o.input(1))));
}

// Puts `stride - 1` zeros after each element along `axis`.
Value spread(const Value& x, Index axis, Index stride) {
  if (stride == 1) return x;
  Shape high(x.rank() + 1);
  high[axis + 1] = stride - 1;
  return flatten(pad(unsqueeze(x, {axis + 1}), Shape(x.rank() + 1), high), axis, axis + 2);
}

// The windows of a ConvTranspose, where `low` is how much is cut from the start of the output.
Windows transposed_windows(const Operation& o) {
  Windows windows = read_windows(o, kernel_sizes(o.input(1)));
  const Index count = std::ssize(windows);
  const Ints extra = per_axis(o, "output_padding", count, 0);
  const Ints requested = per_axis(o, "output_shape", count, 1);
  for (Index i = 0; i < count; ++i) {
    Window& w = windows[i];
    const Dim whole = (w.input - 1) * w.stride + w.span() + extra[i];
    if (o.has("output_shape") || auto_pad(o).starts_with("SAME")) {
      const Index excess =
          fixed(whole - (o.has("output_shape") ? requested[i] : w.input * w.stride), "its padding");
      share_padding(w, std::max<Index>(excess, 0), auto_pad(o) == "SAME_UPPER");
      w.high += std::min<Index>(excess, 0);
    }
    w.output = whole - w.low - w.high;
    if (w.output.min() < 1) refuse("its pads leave no output");
  }
  return windows;
}

// Output p of every `stride` meets only tap p of every `stride`. Where the taps divide evenly, each such
// phase is a plain convolution. Elsewhere there is one phase, over an image that is spread with zeros.
Index phases_of(const Window& w) { return w.dilation == 1 && w.size % w.stride == 0 ? w.stride : 1; }

// From [groups * in, out, taps...] to [groups * phases... * out, in, mirrored taps of a phase...].
Value filters_by_phase(const Value& weights, Index groups, const Windows& windows) {
  const Index count = std::ssize(windows);
  Shape split{groups, weights.size(0) / groups, weights.size(1)};
  Ints order{0};
  for (const Window& w : windows) {
    split = split + Shape{w.size / phases_of(w), phases_of(w)};
    order.push_back(rank_of(split) - 1);
  }
  order.insert(order.end(), {2, 1});
  for (const Index i : iota(count)) order.push_back(3 + 2 * i);
  Value filters = flatten(transpose(reshape(weights, split), order), 0, count + 2);
  for (const Index axis : iota(count, first_spatial_axis)) filters = flip(filters, axis);
  return filters;
}

// Moves the phases from the channels into the image. The channels go last meanwhile, as in the windows' own
// ops.
Value interleaved(const Value& y, Index groups, Index channels, const Windows& windows) {
  const Index count = std::ssize(windows);
  Shape split = Shape{y.dim(0)} + part(y.shape(), first_spatial_axis, y.rank()) + Shape{groups};
  Shape whole{y.dim(0)};
  Ints order{0};
  for (const Index i : iota(count)) {
    split.emplace_back(phases_of(windows[i]));
    whole.emplace_back(y.dim(first_spatial_axis + i) * phases_of(windows[i]));
    order.insert(order.end(), {1 + i, rank_of(split) - 1});
  }
  order.insert(order.end(), {1 + count, rank_of(split)});
  Value image = transpose(reshape(move_axis(y, 1, -1), split + Shape{channels}), order);
  image = reshape(image, whole + Shape{groups * channels});
  for (const Index i : iota(count))
    image = slice(image, 1 + i, windows[i].low.fixed() % phases_of(windows[i]), windows[i].output);
  return move_axis(image, -1, 1);
}

Value conv_transpose(const Operation& o) {
  Value x = o.input(0);
  const Value weights = o.input(1);
  const Windows windows = transposed_windows(o);
  require_volume(windows);
  Windows steps;
  for (const Window& w : windows) {
    const Index phases = phases_of(w);
    x = spread(x, first_spatial_axis + std::ssize(steps), w.stride / phases);
    Window step{.input = w.input * (w.stride / phases), .size = w.size / phases, .dilation = w.dilation};
    step.low = step.span() - 1 - w.low / phases;
    step.output = (w.low + w.output - 1) / phases - w.low / phases + 1;
    steps.push_back(step);
  }
  const Index groups = std::max<Index>(o.integer("group", 1), 1);
  const Value by_phase = convolve(o, {x, filters_by_phase(weights, groups, windows)}, steps);
  const Value y = interleaved(by_phase, groups, weights.size(1), windows);
  return o.has_input(2) ? y + laid_along(o.input(2), 1, y.rank()) : y;
}

// Col2Im adds each window's elements back into the image, which is padded meanwhile.
Value fold(const Operation& o) {
  const Ints image = o.constant_ints(1), block = o.constant_ints(2);
  const Index axes = std::ssize(image);
  if (axes == 0 || block.size() != image.size() || std::ranges::min(block) < 1)
    refuse("the blocks {} do not fit the image {}", json(block), json(image));
  const Ints strides = per_axis(o, "strides", axes, 1), dilations = per_axis(o, "dilations", axes, 1);
  const Ints pads = per_axis(o, "pads", 2 * axes, 0);
  Value taps = integers(o.draft, {0}), starts = taps;
  Shape padded, low, high;
  for (const Index i : iota(axes)) {
    const Window w{image[i], block[i], strides[i], dilations[i], pads[i], pads[axes + i]};
    padded.push_back(w.input + w.low + w.high);
    low.push_back(-w.low);
    high.push_back(-w.high);
    const auto extended = [&](const Value& offsets, const Dim& count, Index step) {
      const Value along_axis = arange(o.draft, count) * static_cast<double>(step);
      return flatten(unsqueeze(offsets * size_like(padded.back(), offsets), {1}) + along_axis, 0, 2);
    };
    taps = extended(taps, w.size, w.dilation);
    starts = extended(starts, w.positions(w.low + w.high), w.stride);
  }
  const Value x = o.input(0), offsets = flatten(unsqueeze(taps, {1}) + starts, 0, 2);
  const Shape planes{x.dim(0), x.dim(1) / taps.size(0)};
  const Value zeros = full(o.draft, planes + Shape{count(padded)}, {}, x.dtype());
  const Value sums =
      o.draft.op("scatter_add", {zeros, offsets, reshape(x, planes + offsets.shape())}, {{"axis", Index{2}}});
  return pad_image(reshape(sums, planes + padded), low, high);
}

}  // namespace

Operators convolution_operators() {
  return {
      {"Conv", 3, "auto_pad dilations group kernel_shape pads strides", conv},
      {"ConvTranspose", 3, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       conv_transpose},
      {"Col2Im", 3, "dilations pads strides", fold},
  };
}

}  // namespace ingot::onnx_import
