// Pools, over windows and over the whole image.
#include <algorithm>
#include <limits>

#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/window.hpp"

namespace ingot::onnx_import {
namespace {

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

Operator global_pool(std::string_view name, std::string_view op) {
  return {name, 1, "", [op](const Operation& o) {
            return reduce(op, o.input(0), iota(o.input(0).rank() - first_spatial_axis, first_spatial_axis),
                          true);
          }};
}

}  // namespace

Operators pooling_operators() {
  return {
      {"AveragePool", 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       average_pool},
      {"MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", max_pool},
      {"LpPool", 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", norm_pool, 2},
      global_pool("GlobalAveragePool", "mean"),
      global_pool("GlobalMaxPool", "max"),
  };
}

}  // namespace ingot::onnx_import
