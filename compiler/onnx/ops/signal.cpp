// Fourier transforms, and the windows and filters that go with them.
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

// ONNX has no complex dtype. A signal's last axis holds a real number, or a real and an imaginary part.
Value from_parts(const Value& x) {
  if (x.size(-1) == 1) return squeeze(x, {-1});
  if (x.size(-1) != 2) refuse("the last axis of {} must have 1 or 2 elements", to_string(x.shape()));
  return x.draft().op("complex", {pick(x, -1, 0), pick(x, -1, 1)});
}

Value parts_of(const Value& z, Index from_axis, Index to_axis) {
  const auto part = [&](std::string_view op) {
    return unsqueeze(move_axis(z.draft().op(op, {z}), from_axis, to_axis), {-1});
  };
  return concat({part("real"), part("imag")}, -1);
}

// Along the last axis.
Value spectrum(const Value& x, bool is_one_sided) {
  if (is_one_sided && !is_float(x.dtype())) refuse("a one-sided transform needs a real signal");
  return x.draft().op(is_one_sided ? "rfft" : "fft", {x});
}

Value transform(const Operation& o) {
  const Value given = o.input(0);
  const Index axis = normalize_axis(
      o.has_input(2) ? o.constant_scalar(2).integer : o.integer("axis", o.opset < 20 ? 1 : -2), given.rank());
  if (axis == given.rank() - 1)
    refuse("its last axis holds the parts of a number, and cannot be transformed");
  const Value x = move_axis(given, axis, -2);
  if (o.flag("inverse") && o.flag("onesided")) {
    const Index length = o.has_input(1) ? bounded(o.constant_scalar(1).integer) : 2 * (x.size(-2) - 1);
    return unsqueeze(move_axis(o.draft.op("irfft", {from_parts(x)}, {{"size", length}}), -1, axis), {-1});
  }
  Shape growth(x.rank());
  if (o.has_input(1)) growth[x.rank() - 2] = bounded(o.constant_scalar(1).integer) - x.size(-2);
  const Value signal = from_parts(pad(x, Shape(x.rank()), growth));
  return parts_of(o.flag("inverse") ? o.draft.op("ifft", {signal}) : spectrum(signal, o.flag("onesided")), -1,
                  axis);
}

Value short_time_transform(const Operation& o) {
  // PyTorch leaves out the axis of the parts.
  const Value x = o.input(0).rank() == 2 ? unsqueeze(o.input(0), {-1}) : o.input(0);
  const Index step = bounded(o.constant_scalar(1).integer);
  const Index length = o.has_input(3) ? bounded(o.constant_scalar(3).integer) : o.input(2).size(0);
  if (x.rank() != 3 || step < 1 || length < 1 || x.dim(1).min() < length)
    refuse("frames of {}, {} apart, do not fit the signal {}", length, step, to_string(x.shape()));
  const Value starts = arange(o.draft, (x.dim(1) - length) / step + 1) * static_cast<double>(step);
  Value frames = gather(x, unsqueeze(starts, {1}) + arange(o.draft, length), 1);
  if (o.has_input(2)) frames = frames * unsqueeze(o.input(2), {1});
  return parts_of(spectrum(from_parts(frames), o.flag("onesided", true)), -1, -1);
}

DType output_dtype(const Operation& o) {
  return o.has("output_datatype") ? dtype_from_onnx(o.integer("output_datatype")) : DType::f32;
}

// The weights are those of the cosines of 0, 1 and 2 turns over the window.
Operator cosine_window(std::string_view name, std::array<double, 3> weights) {
  return {name, 1, "output_datatype periodic", [weights](const Operation& o) {
            const Index size = bounded(o.constant_scalar(0).integer);
            const auto period = static_cast<double>(o.flag("periodic", true) ? size : size - 1);
            const Value angles = arange(o.draft, size, DType::f64) * (2 * std::numbers::pi / period);
            return cast(
                weights[0] + weights[1] * map("cos", {angles}) + weights[2] * map("cos", {angles * 2}),
                output_dtype(o));
          }};
}

// Triangles whose corners are evenly spaced in mels, and rounded down to whole bins.
Value mel_filters(const Operation& o) {
  const auto given = [&](std::size_t position) { return o.constant_scalar(position).real; };
  const auto in_mels = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const Index filters = bounded(o.constant_scalar(0).integer), length = bounded(o.constant_scalar(1).integer);
  const double lowest = in_mels(given(3)), spacing = (in_mels(given(4)) - lowest) / (given(0) + 2);
  const Value mels = arange(o.draft, filters + 2, DType::f64) * spacing + lowest;
  const Value hertz = 700 * (map("pow", {number(10, mels), mels / 2595}) - 1);
  const Value corners = map("floor", {(given(1) + 1) * hertz / given(2)});
  const Value low = slice(corners, 0, 0, filters), peak = slice(corners, 0, 1, filters),
              high = slice(corners, 0, 2, filters);
  const Value bins = unsqueeze(arange(o.draft, length / 2 + 1, DType::f64), {1});
  const Value sides = where(bins < peak, (bins - low) / (peak - low), (high - bins) / (high - peak));
  return cast(where(map("eq", {bins, peak}), number(1, bins), map("relu", {sides})), output_dtype(o));
}

}  // namespace

Operators signal_operators() {
  return {
      {"DFT", 3, "axis inverse onesided", transform},
      {"STFT", 4, "onesided", short_time_transform},
      cosine_window("BlackmanWindow", {0.42, -0.5, 0.08}),
      cosine_window("HammingWindow", {25.0 / 46, -21.0 / 46, 0}),
      cosine_window("HannWindow", {0.5, -0.5, 0}),
      {"MelWeightMatrix", 5, "output_datatype", mel_filters},
  };
}

}  // namespace ingot::onnx_import
