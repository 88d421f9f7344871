// Resize, as a weighted sum of gathers along each axis in turn.
#include <algorithm>
#include <cmath>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

// Coordinates have single precision, as scales do in ONNX: that decides which neighbour is the nearest.
struct Axis {
  Index axis = 0;
  Dim output;
  Value scale;
};

Value as_float(Draft& draft, const Dim& size) { return full(draft, {}, Scalar::of(size), DType::f32); }

// The size that `rounded`, a float, folds to.
Dim folded_size(const Value& rounded, const Dim& input) {
  const Known* size = cast(rounded, DType::i64).node->known;
  if (size == nullptr)
    refuse("its scale gives no simple size for an axis of {}; fix that, as with {}", to_string(input),
           fixing_options(input));
  return size->front().as_size();
}

std::vector<Axis> axes_from_scales(const Value& x, const Ints& axes, const Reals& scales) {
  std::vector<Axis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (scales[i] == 1) continue;
    if (!(scales[i] > 0)) refuse("its scales must be positive");
    const Value scale = number(x.draft(), scales[i], DType::f32);
    const Dim& input = x.dim(axes[i]);
    resized.push_back({axes[i], folded_size(scale * as_float(x.draft(), input), input), scale});
  }
  return resized;
}

std::vector<Axis> axes_from_sizes(const Operation& o, const Ints& axes, const Shape& sizes) {
  const Value x = o.input(0);
  const auto policy = o.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<Axis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (policy == "stretch" && x.dim(axes[i]) == sizes[i]) continue;
    resized.push_back({axes[i], sizes[i], as_float(o.draft, sizes[i]) / as_float(o.draft, x.dim(axes[i]))});
  }
  if (policy == "stretch" || resized.empty()) return resized;
  Value scale = resized.front().scale;
  for (const Axis& a : resized) scale = map(policy == "not_larger" ? "minimum" : "maximum", {scale, a.scale});
  for (Axis& a : resized)
    a = {a.axis, folded_size(scale * as_float(o.draft, x.size(a.axis)) + 0.5, x.dim(a.axis)), scale};
  return resized;
}

// The scale as a number, for the modes in which it decides the number of taps or the rounding.
double fixed_scale(const Axis& a, const Value& x) {
  if (const auto scale = a.scale.literal()) return scale->real;
  refuse("this mode needs a fixed scale; fix the sizes, as with {}",
         fixing_options(a.output * x.dim(a.axis)));
}

std::string_view coordinate_transformation(const Operation& o) {
  if (o.opset < 11) return "asymmetric";
  return o.choice("coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric",
                                                     "pytorch_half_pixel", "align_corners", "asymmetric"});
}

std::vector<Axis> resized_axes(const Operation& o) {
  const Value x = o.input(0);
  const Ints axes = normalize_axes(o.ints("axes", iota(x.rank())), x.rank());
  const auto require_one_per_axis = [&](std::size_t count) {
    if (count != axes.size()) refuse("it has {} sizes or scales for {} axes", count, axes.size());
  };
  if (o.has_input(3)) {
    require_one_per_axis(o.sizes(3).size());
    return axes_from_sizes(o, axes, o.constant_shape(3));
  }
  Reals scales;
  if (o.has("scales")) {
    scales = o.attribute<Reals>("scales");
  } else {
    for (const Scalar& scale : o.constant(o.opset < 11 ? 1 : 2)) scales.push_back(scale.real);
  }
  require_one_per_axis(scales.size());
  const bool aligns_corners = coordinate_transformation(o) == "align_corners";
  std::vector<Axis> resized = axes_from_scales(x, axes, scales);
  for (const Axis& a : resized) {
    if (!aligns_corners) continue;
    const Value lost = a.scale * as_float(o.draft, x.dim(a.axis)) - as_float(o.draft, a.output);
    if (lost.literal().value_or(Scalar::of(1)).real > 1e-3)
      refuse(
          "runtimes disagree on 'align_corners' when a scale gives a fractional size; give the sizes "
          "instead");
  }
  return resized;
}

// Where each output position lies in the input.
Value coordinates(std::string_view mode, const Value& x, const Axis& a) {
  const Value input = as_float(x.draft(), x.dim(a.axis));
  const Value output = as_float(x.draft(), a.output);
  const Value places = arange(x.draft(), a.output, DType::f32);
  if (mode == "asymmetric") return places / a.scale;
  if (mode == "align_corners") return places * (input - 1) / map("maximum", {output - 1, number(1, output)});
  Value centres = (places + 0.5) / a.scale;
  if (mode == "half_pixel_symmetric") centres = input / 2 * (1 - output / (a.scale * input)) + centres;
  centres = centres - 0.5;
  return mode == "pytorch_half_pixel" && a.output.min() == 1 ? where(output > 1, centres, number(0, output))
                                                             : centres;
}

// `places` are whole floats, and those beyond the axis stand for its ends.
Value gather_clamped(const Value& x, const Value& places, Index axis) {
  const Value inside = map("clamp", {places, number(0, places), size_like(x.dim(axis) - 1, places)});
  return gather(x, cast(inside, DType::i64), axis);
}

Value nearest(const Operation& o, const Value& x, const Axis& a, const Value& centres) {
  // Opset 10 leaves the rounding open; this is what ONNX Runtime does.
  const auto mode =
      o.opset >= 11 ? o.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})
      : fixed_scale(a, x) < 1 ? std::string_view("ceil")
                              : std::string_view("floor");
  const bool rounds_up = mode == "ceil" || mode == "round_prefer_floor";
  const Value places = mode.starts_with("round") ? centres + (rounds_up ? -0.5 : 0.5) : centres;
  return gather_clamped(x, map(rounds_up ? "ceil" : "floor", {places}), a.axis);
}

// Keys' cubic convolution kernel.
Value cubic_weights(const Value& distance, double a) {
  const Value near = ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  const Value far = ((distance - 5) * distance + 8) * distance * a - 4 * a;
  return where(distance < 1, near, where(distance < 2, far, number(0, far)));
}

Value interpolate(const Operation& o, const Value& x, const Axis& a, const Value& centres, bool is_cubic) {
  if (!is_float(x.dtype())) refuse("interpolating {} is not supported", name_of(x.dtype()));
  const double narrowing = o.flag("antialias") ? std::min<double>(fixed_scale(a, x), 1) : 1;
  const auto radius = scalar::cast<Index>(std::ceil((is_cubic ? 2 : 1) / narrowing));
  if (radius > limit::taps / 2) refuse("its window has more than {} elements along an axis", limit::taps);

  // These are [taps, output].
  const Value taps =
      unsqueeze(arange(o.draft, 2 * radius, DType::f64) + static_cast<double>(1 - radius), {1});
  const Value sources = map("floor", {centres}) + taps;
  const Value distance = map("abs", {sources - centres}) * narrowing;
  Value weights =
      is_cubic ? cubic_weights(distance, o.real("cubic_coeff_a", -0.75)) : map("relu", {1 - distance});
  if (o.flag("exclude_outside")) {
    const Value is_inside = map("and", {sources > -1, sources < size_like(x.dim(a.axis), sources)});
    weights = where(is_inside, weights, number(0, weights));
  }
  weights = cast(weights / reduce("sum", weights, {0}, true), x.dtype());
  const auto term = [&](Index tap) {
    const Value picked = gather_clamped(x, pick(sources, 0, tap), a.axis);
    return picked * laid_along(pick(weights, 0, tap), a.axis, x.rank());
  };
  Value sum = term(0);
  for (Index tap = 1; tap < 2 * radius; ++tap) sum = sum + term(tap);
  return sum;
}

Value resize(const Operation& o) {
  const auto mode = o.choice("mode", {"nearest", "linear", "cubic"});
  const auto transformation = coordinate_transformation(o);
  Value x = o.input(0);
  for (const Axis& a : resized_axes(o)) {
    if (x.dim(a.axis).min() < 1 || a.output.min() < 1)
      refuse("resizing from or to an empty axis is not supported");
    const Value centres = cast(coordinates(transformation, x, a), DType::f64);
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
