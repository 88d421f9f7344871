// Resize, as a weighted sum of gathers along each axis in turn.
#include <algorithm>
#include <cmath>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

// Coordinates have single precision, as scales do in ONNX: that decides which neighbour is the nearest.
struct Axis {
  Index axis = 0;
  Index input = 0;
  Index output = 0;
  float scale = 1;
};

Index whole(double number) { return bounded(scalar::cast<Index>(number)); }

std::vector<Axis> axes_from_scales(const Value& x, const Ints& axes, const Reals& scales) {
  std::vector<Axis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto scale = static_cast<float>(scales[i]);
    if (scale == 1) continue;
    if (!(scale > 0)) refuse("its scales must be positive");
    const Index input = x.size(axes[i]);
    resized.push_back({axes[i], input, whole(scale * static_cast<float>(input)), scale});
  }
  return resized;
}

std::vector<Axis> axes_from_sizes(const Operation& o, const Ints& axes, const Shape& sizes) {
  const Value x = o.input(0);
  const auto policy = o.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<Axis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim& dim = x.dim(axes[i]);
    if (policy == "stretch" && Dim(dim.size, dim.batched) == sizes[i]) continue;
    if (sizes[i].batched) refuse_dynamic_batch("a size depends on the batch size");
    const Index input = x.size(axes[i]);
    resized.push_back({axes[i], input, bounded(sizes[i].size),
                       static_cast<float>(sizes[i].size) / static_cast<float>(input)});
  }
  if (policy == "stretch" || resized.empty()) return resized;
  const auto [least, most] = std::ranges::minmax(resized, {}, &Axis::scale);
  const float scale = policy == "not_larger" ? least.scale : most.scale;
  for (Axis& a : resized)
    a = {a.axis, a.input, whole(std::round(scale * static_cast<float>(a.input))), scale};
  return resized;
}

std::vector<Axis> resized_axes(const Operation& o) {
  const Value x = o.input(0);
  const Ints axes = normalize_axes(o.ints("axes", iota(x.rank())), x.rank());
  const auto require_one_per_axis = [&](std::size_t count) {
    if (count != axes.size()) refuse("it has {} sizes or scales for {} axes", count, axes.size());
  };
  if (o.has_input(3)) {
    require_one_per_axis(o.constant(3).size());
    return axes_from_sizes(o, axes, o.constant_shape(3));
  }
  Reals scales;
  if (o.has("scales")) {
    scales = o.attribute<Reals>("scales");
  } else {
    for (const Scalar& scale : o.constant(o.opset < 11 ? 1 : 2)) scales.push_back(scale.real);
  }
  require_one_per_axis(scales.size());
  return axes_from_scales(x, axes, scales);
}

std::string_view coordinate_transformation(const Operation& o) {
  if (o.opset < 11) return "asymmetric";
  return o.choice("coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric",
                                                     "pytorch_half_pixel", "align_corners", "asymmetric"});
}

// Where each output position lies in the input.
Reals coordinates(std::string_view mode, const Axis& a) {
  const auto input = static_cast<float>(a.input);
  const auto output = static_cast<float>(a.output);
  if (mode == "align_corners" && std::abs(a.scale * input - output) > 1e-3F) {
    refuse(
        "runtimes disagree on 'align_corners' when a scale gives a fractional size; give the sizes instead");
  }
  const auto coordinate = [&](float x) {
    if (mode == "asymmetric") return x / a.scale;
    if (a.output == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) return 0.0F;
    if (mode == "align_corners") return x * (input - 1) / (output - 1);
    const float offset = mode == "half_pixel_symmetric" ? input / 2 * (1 - output / (a.scale * input)) : 0;
    return offset + (x + 0.5F) / a.scale - 0.5F;
  };
  Reals all;
  for (const Index position : iota(a.output)) all.push_back(coordinate(static_cast<float>(position)));
  return all;
}

Value nearest(const Operation& o, const Value& x, const Axis& a, const Reals& centres) {
  // Opset 10 leaves the rounding open; this is what ONNX Runtime does.
  const std::string_view old_mode = a.scale < 1 ? "ceil" : "floor";
  const auto mode =
      o.opset < 11 ? old_mode
                   : o.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const bool rounds_up = mode == "ceil" || mode == "round_prefer_floor";
  const double bias = mode.starts_with("round") ? 0.5 : 0;
  Ints sources;
  for (const double at : centres) {
    sources.push_back(
        std::clamp<Index>(whole(rounds_up ? std::ceil(at - bias) : std::floor(at + bias)), 0, a.input - 1));
  }
  return gather(x, integers(o.draft, sources), a.axis);
}

// Keys' cubic convolution kernel.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((distance - 5) * distance + 8) * distance * a - 4 * a : 0;
}

Value interpolate(const Operation& o, const Value& x, const Axis& a, const Reals& centres, bool is_cubic) {
  if (!is_float(x.dtype())) refuse("interpolating {} is not supported", name_of(x.dtype()));
  const double narrowing = o.flag("antialias") ? std::min<double>(a.scale, 1) : 1;
  const Index radius = whole(std::ceil((is_cubic ? 2 : 1) / narrowing));
  const double coefficient = o.real("cubic_coeff_a", -0.75);
  const bool excludes_outside = o.flag("exclude_outside");
  o.draft.reserve_table(times(2 * radius, a.output));

  const auto source = [&](Index position, Index tap) { return whole(std::floor(centres[position])) + tap; };
  const auto weight = [&](Index position, Index tap) {
    const Index from = source(position, tap);
    if (excludes_outside && (from < 0 || from >= a.input)) return 0.0;
    const double distance = std::abs(static_cast<double>(from) - centres[position]) * narrowing;
    return is_cubic ? cubic_weight(distance, coefficient) : std::max(1 - distance, 0.0);
  };
  const Ints taps = iota(2 * radius, 1 - radius);
  Reals totals(a.output);
  for (Index position = 0; position < a.output; ++position) {
    for (const Index tap : taps) totals[position] += weight(position, tap);
  }
  std::optional<Value> sum;
  for (const Index tap : taps) {
    Ints sources;
    Known weights;
    for (Index position = 0; position < a.output; ++position) {
      sources.push_back(std::clamp<Index>(source(position, tap), 0, a.input - 1));
      weights.push_back(Scalar::of(weight(position, tap) / totals[position], x.dtype()));
    }
    const Value picked = gather(x, integers(o.draft, sources), a.axis);
    const Value term =
        picked * laid_along(o.draft.constant(x.dtype(), {a.output}, weights), a.axis, x.rank());
    sum = sum ? *sum + term : term;
  }
  return *sum;
}

Value resize(const Operation& o) {
  const auto mode = o.choice("mode", {"nearest", "linear", "cubic"});
  const auto transformation = coordinate_transformation(o);
  Value x = o.input(0);
  for (const Axis& a : resized_axes(o)) {
    if (a.input < 1 || a.output < 1) refuse("resizing from or to an empty axis is not supported");
    o.draft.reserve_table(a.output);
    const Reals centres = coordinates(transformation, a);
    x = mode == "nearest" ? nearest(o, x, a, centres) : interpolate(o, x, a, centres, mode == "cubic");
  }
  return x;
}

}  // namespace

Operators resize_operators() {
  return {
      {"Resize", 4,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode",
       resize},
      {"Upsample", 2, "mode scales", resize, 7},
  };
}

}  // namespace ingot::onnx_import
