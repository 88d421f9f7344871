// Convolutions and pools.
#include <algorithm>
#include <limits>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

constexpr Index first_spatial_axis = 2;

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

// All but the output's size, and what auto_pad makes of it.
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

Dim unless_negative(const Dim& padding) {
  if (padding.max() <= 0) return 0;
  if (padding.min() < 0) fixed(padding, "padding that only some sizes need");
  return padding;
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

Value pad_image(const Value& x, Shape low, Shape high, const Scalar& value = {}) {
  low.insert(low.begin(), first_spatial_axis, 0);
  high.insert(high.begin(), first_spatial_axis, 0);
  return pad(x, low, high, value);
}

// Moves the padding out of the windows and into the image.
Value padded_beforehand(const Value& x, Windows& windows, const Scalar& value = {}) {
  const Shape low = each(windows, &Window::low);
  Shape high;
  for (Window& w : windows) {
    high.push_back(w.reach().is_fixed() ? w.reach() : w.high + w.overhang);
    w.input += w.low + high.back();
    w.low = w.high = 0;
  }
  return pad_image(x, low, high, value);
}

// Whether padding both ends by `low` gives the same windows, as the format's ops would place them.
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

Windows pool_windows(const Operation& o) {
  const Index count = std::ssize(o.attribute<Ints>("kernel_shape"));
  return sliding_windows(o, per_axis(o, "kernel_shape", count, 1));
}

// The maximum or the mean of each window, with `fill` for the padding.
Value pool(std::string_view op, Value x, Windows windows, const Scalar& fill) {
  const bool has_own_op = windows.size() <= 3 && is_float(x.dtype()) &&
                          each(windows, &Window::dilation) == ones(std::ssize(windows));
  const auto pads_itself = [](const Window& w) { return pads_evenly(w) && 2 * w.low.fixed() <= w.size; };
  if (!has_own_op || !std::ranges::all_of(windows, pads_itself)) x = padded_beforehand(x, windows, fill);
  if (has_own_op) return window_op(op, {x}, windows, {{"size", each(windows, &Window::size)}});

  // Both pools can be taken along one axis after another.
  Index axis = first_spatial_axis;
  for (const Window& w : windows) {
    const Taps taps{w.size, w.dilation, w.output, w.stride};
    x = op == "max_pool" ? combine_taps("maximum", x, axis, taps)
                         : combine_taps("add", x, axis, taps) / static_cast<double>(w.size);
    ++axis;
  }
  return x;
}

Value max_pool(const Operation& o) {
  const Value x = o.input(0);
  return pool("max_pool", x, pool_windows(o),
              Scalar::of(-std::numeric_limits<double>::infinity(), x.dtype()));
}

// For each window, what turns its mean over all taps into the mean over those in [first, last).
Value mean_corrections(Draft& draft, const Window& w, const Dim& first, const Dim& last) {
  const Value starts = arange(draft, w.output) * static_cast<double>(w.stride);
  const auto taps_below = [&](const Dim& end) {
    const Value distance = size_like(end + w.low + w.dilation - 1, starts) - starts;
    return map("clamp",
               {distance / static_cast<double>(w.dilation), number(0, starts), size_like(w.size, starts)});
  };
  const Value below_last = taps_below(last);
  return static_cast<double>(w.size) / cast(below_last - taps_below(first), DType::f64);
}

Value average_pool(const Operation& o) {
  const Windows windows = pool_windows(o);
  Value y = pool("avg_pool", o.input(0), windows, {});
  Index axis = first_spatial_axis;
  for (const Window& w : windows) {
    const Dim low = o.flag("count_include_pad") ? w.low : 0;
    const Dim high = o.flag("count_include_pad") ? w.high : 0;
    if (w.low != low || !never_exceeds(w.reach(), high)) {
      const Value factors = mean_corrections(o.draft, w, -low, w.input + high);
      y = y * laid_along(cast(factors, y.dtype()), axis, y.rank());
    }
    ++axis;
  }
  return y;
}

Value norm_pool(const Operation& o) {
  const Windows windows = pool_windows(o);
  const auto power = static_cast<double>(o.integer("p", 2));
  const auto raised = [](const Value& x, double exponent) { return map("pow", {x, number(exponent, x)}); };
  const Value means = pool("avg_pool", raised(map("abs", {o.input(0)}), power), windows, {});
  return raised(means * size_like(count(each(windows, &Window::size)), means), 1 / power);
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

Operator global_pool(std::string_view name, std::string_view op) {
  return {name, 1, "", [op](const Operation& o) {
            return reduce(op, o.input(0), iota(o.input(0).rank() - first_spatial_axis, first_spatial_axis),
                          true);
          }};
}

}  // namespace

Operators window_operators() {
  return {
      {"Conv", 3, "auto_pad dilations group kernel_shape pads strides", conv},
      {"ConvTranspose", 3, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       conv_transpose},
      {"AveragePool", 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       average_pool},
      {"MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", max_pool},
      {"LpPool", 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", norm_pool, 2},
      {"Col2Im", 3, "dilations pads strides", fold},
      global_pool("GlobalAveragePool", "mean"),
      global_pool("GlobalMaxPool", "max"),
  };
}

}  // namespace ingot::onnx_import
