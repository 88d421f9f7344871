// Softmax and its kin, and the normalisation layers.
#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/roots.hpp"

namespace ingot::onnx_import {
namespace {

double epsilon(const Operation& o) { return o.real("epsilon", 1e-5); }

// Until opset 13 these ops work on all axes from `axis` on, as on one.
Operator over_rows(std::string_view name, Value (*apply)(const Value& x, Index axis)) {
  return {name, 1, "axis", [apply](const Operation& o) {
            const Value x = o.input(0);
            if (o.opset >= 13) return apply(x, o.integer("axis", -1));
            const Index axis = normalize_axis(o.integer("axis", 1), x.rank());
            return reshape(apply(flatten(x, axis, x.rank()), -1), x.shape());
          }};
}

Value hardmax(const Value& x, Index axis) {
  const Value positions = laid_along(arange(x.draft(), x.dim(axis)), axis, x.rank());
  return cast(map("eq", {unsqueeze(argmax(x, axis), {axis}), positions}), x.dtype());
}

// The scale and the shift depend on parameters alone, so inference computes them once.
Value batch_normalization(const Operation& o) {
  if (o.flag("training_mode") || o.wants_output(1) || (o.opset < 7 && !o.flag("is_test"))) {
    refuse("training mode is not supported; export the model after calling eval()");
  }
  if (!o.flag("spatial", true)) refuse("attribute spatial=0 is not supported");
  const Value x = o.input(0);
  const auto operand = [&](std::size_t position) { return cast(o.input(position), x.dtype()); };
  const Value scale = operand(1) * map("rsqrt", {operand(4) + epsilon(o)});
  const Value shift = operand(2) - operand(3) * scale;
  const Index axis = x.rank() > 1 ? 1 : 0;
  const Value scaled = x * laid_along(scale, axis, x.rank());
  return scaled + laid_along(shift, axis, x.rank());
}

// `op` is layer_norm or rms_norm, over all axes from `axis` on.
Value normalize_rows(const Operation& o, std::string_view op) {
  const Value x = o.input(0);
  const Index axis = normalize_axis(o.integer("axis", -1), x.rank());
  const Shape row = part(x.shape(), axis, x.rank());
  Values operands{flatten(x, axis, x.rank())};
  std::size_t position = 1;
  for (; o.has_input(position) && o.input(position).shape() == row; ++position) {
    operands.push_back(flatten(cast(o.input(position), x.dtype()), 0, rank_of(row)));
  }
  Value y = reshape(along(op, operands, -1, {{"eps", Setting::real(epsilon(o))}}), x.shape());
  // A weight or a bias of another shape broadcasts.
  if (position <= 1) y = y * o.input(1);
  return position <= 2 && o.has_input(2) ? y + o.input(2) : y;
}

Values layer_normalization(const Operation& o) {
  Value y = normalize_rows(o, "layer_norm");
  if (!o.wants_output(1) && !o.wants_output(2)) return {y};
  const Value x = cast(o.input(0), dtype_from_onnx(o.integer("stash_type", 1)));
  const Index axis = normalize_axis(o.integer("axis", -1), x.rank());
  const Ints axes = iota(x.rank() - axis, axis);
  const Value mean = reduce("mean", x, axes, true);
  return {y, mean, map("rsqrt", {reduce("mean", map("square", {x - mean}), axes, true) + epsilon(o)})};
}

Value normalize_groups(const Operation& o, Index groups) {
  const Value x = o.input(0);
  if (groups < 1 || x.size(1) % groups != 0) refuse("{} channels do not make {} groups", x.size(1), groups);
  const Value rows = reshape(x, {x.dim(0), groups, count(part(x.shape(), 1, x.rank())) / groups});
  const Value normalized = along("layer_norm", {rows}, -1, {{"eps", Setting::real(epsilon(o))}});
  // Until opset 21, GroupNormalization has a weight for each group instead of each channel.
  const Value y = o.input(1).size(0) == x.size(1) ? reshape(normalized, x.shape()) : normalized;
  const Value scaled = y * laid_along(o.input(1), 1, y.rank());
  return reshape(scaled + laid_along(o.input(2), 1, y.rank()), x.shape());
}

Value lp_normalization(const Operation& o) {
  const Value x = o.input(0);
  const Index p = o.integer("p", 2);
  if (p != 1 && p != 2) refuse("attribute p={} is not supported", p);
  const Ints axes{o.integer("axis", -1)};
  const Value norm = p == 1 ? reduce("sum", map("abs", {x}), axes, true) : l2_norm(x, axes, true);
  return divided_by_norm(x, norm);
}

Value mean_variance_normalization(const Operation& o) {
  const Ints axes = o.ints("axes", {0, 2, 3});
  const Value centred = o.input(0) - reduce("mean", o.input(0), axes, true);
  return centred / (map("sqrt", {reduce("mean", map("square", {centred}), axes, true)}) + 1e-9);
}

Value local_response_normalization(const Operation& o) {
  const Value x = o.input(0);
  const Dim& channels = x.dim(1);
  const Index size = o.integer("size");
  if (size < 1) refuse("attribute 'size' must be positive");
  Shape low(x.rank());
  Shape high(x.rank());
  low[1] = (size - 1) / 2;
  high[1] = size / 2;
  const Value squares = pad(map("square", {x}), low, high);
  const Value total = combine_taps("add", squares, 1, {.count = size, .positions = channels});
  const Value base = total * (o.real("alpha", 1e-4) / static_cast<double>(size)) + o.real("bias", 1);
  return x / map("pow", {base, number(o.real("beta", 0.75), x)});
}

}  // namespace

Operators normalization_operators() {
  using O = const Operation&;
  return {
      over_rows("Softmax", [](const Value& x, Index axis) { return along("softmax", {x}, axis); }),
      over_rows("LogSoftmax", [](const Value& x, Index axis) { return along("log_softmax", {x}, axis); }),
      over_rows("Hardmax", hardmax),
      {"BatchNormalization", 5, "epsilon momentum training_mode spatial is_test", batch_normalization},
      {"GroupNormalization", 3, "epsilon num_groups stash_type",
       [](O o) { return normalize_groups(o, o.integer("num_groups")); }},
      {"InstanceNormalization", 3, "epsilon", [](O o) { return normalize_groups(o, o.input(0).size(1)); }},
      {"LayerNormalization", 3, "axis epsilon stash_type", layer_normalization},
      {"RMSNormalization", 2, "axis epsilon stash_type", [](O o) { return normalize_rows(o, "rms_norm"); }},
      {"LpNormalization", 1, "axis p", lp_normalization},
      {"LRN", 1, "alpha beta bias size", local_response_normalization},
      {"MeanVarianceNormalization", 1, "axes", mean_variance_normalization},
  };
}

}  // namespace ingot::onnx_import
