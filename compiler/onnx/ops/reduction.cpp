// Reductions, whole and partial, and the losses that end in one.
#include <algorithm>
#include <limits>

#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/roots.hpp"

namespace ingot::onnx_import {
namespace {

using Reduce = Value (*)(const Value& x, const Ints& axes, bool keep_axes);

Operator reduction(std::string_view name, Reduce apply) {
  return {name, 2, "axes keepdims noop_with_empty_axes", [apply](const Operation& o) {
            const Value x = o.input(0);
            Ints axes = o.list("axes", 1).value_or(Ints{});
            if (axes.empty() && !o.flag("noop_with_empty_axes")) axes = iota(x.rank());
            return apply(x, normalize_axes(axes, x.rank()), o.flag("keepdims", true));
          }};
}

Value sum(const Value& x, const Ints& axes, bool keep_axes) { return reduce("sum", x, axes, keep_axes); }

// Integers take a detour through f64.
Value in_floats(std::string_view op, const Value& x, const Ints& axes, bool keep_axes) {
  return cast(reduce(op, is_float(x.dtype()) ? x : cast(x, DType::f64), axes, keep_axes), x.dtype());
}

// The graph format has no extreme of nothing, where ONNX has the dtype's other extreme.
Value extreme(std::string_view op, const Value& x, const Ints& axes, bool keep_axes) {
  if (x.dtype() == DType::boolean) return cast(extreme(op, cast(x, DType::u8), axes, keep_axes), x.dtype());
  if (std::ranges::none_of(axes, [&](Index axis) { return x.dim(axis) == Dim{0}; })) {
    return reduce(op, x, axes, keep_axes);
  }
  const double bound = std::numeric_limits<double>::infinity() * (op == "max" ? -1 : 1);
  return full(x.draft(), sum(x, axes, keep_axes).shape(), Scalar::of(bound, x.dtype()), x.dtype());
}

// A scan that multiplies along `axis`. It gives the whole product and, if `keeps_steps`, the running products
// too.
Values scan_products(const Value& x, Index axis, bool keeps_steps) {
  const Value ones = full(x.draft(), sum(x, {axis}, false).shape(), Scalar::of(1), x.dtype());
  return x.draft().scan({ones}, {x}, axis, false,
                        [=](const Values& in) { return Values(keeps_steps ? 2 : 1, in[0] * in[1]); });
}

// Along a fixed axis this multiplies halves, so that a size of n takes log n steps.
Value multiply(const Value& operand, const Ints& axes, bool keep_axes) {
  Value x = operand;
  for (const Index axis : axes) {
    if (!x.dim(axis).is_fixed()) x = unsqueeze(scan_products(x, axis, false).front(), {axis});
    if (x.size(axis) == 0) x = sum(x, {axis}, true) + 1;
    while (x.size(axis) > 1) {
      const Index half = x.size(axis) / 2;
      const Value products = slice(x, axis, 0, half) * slice(x, axis, half, half);
      x = x.size(axis) % 2 == 0 ? products : concat({products, slice(x, axis, 2 * half, 1)}, axis);
    }
  }
  return keep_axes ? x : squeeze(x, axes);
}

Value position_of_largest(const Operation& o, const Value& x) {
  const Index axis = o.integer("axis", 0);
  const bool from_end = o.flag("select_last_index");
  Value position = argmax(from_end ? flip(x, axis) : x, axis);
  if (from_end) position = size_like(x.dim(axis) - 1, position) - position;
  return o.flag("keepdims", true) ? unsqueeze(position, {axis}) : position;
}

// For integers, -1 - x reverses the order without overflow.
Value order_reversed(const Value& x) {
  if (is_float(x.dtype())) return map("neg", {x});
  return (x.dtype() == DType::u8 ? 255 : -1) - x;
}

using Accumulate = Value (*)(const Value& x, Index axis);

// `neutral` is the first result under the attribute `exclusive`.
Operator cumulative(std::string_view name, Index neutral, Accumulate accumulate) {
  return {name, 2, "exclusive reverse", [=](const Operation& o) {
            const Index axis = normalize_axis(o.constant_scalar(1).integer, o.input(0).rank());
            const auto in_order = [&](const Value& x) { return o.flag("reverse") ? flip(x, axis) : x; };
            Value x = in_order(o.input(0));
            if (o.flag("exclusive")) {
              Shape low(x.rank());
              low[axis] = 1;
              x = slice(pad(x, low, Shape(x.rank()), Scalar::of(neutral)), axis, 0, x.dim(axis));
            }
            return in_order(accumulate(x, axis));
          }};
}

Values top_k(const Operation& o) {
  const Value x = o.input(0);
  const Index axis = o.integer("axis", -1);
  const Dim k = o.has_input(1) ? count(o.constant_shape(1)) : o.integer("k");
  if (o.flag("largest", true) && k.is_fixed())
    return o.draft.results_of("top_k", {x}, {{"k", k}, {"axis", normalize_axis(axis, x.rank())}});
  Attributes order;
  if (o.flag("largest", true)) order.emplace_back("descending", Setting::yes());
  const Value places = slice(along("argsort", {x}, axis, order), axis, 0, k);
  return {take_along_axis(x, places, axis), places};
}

Value negative_log_likelihood(const Operation& o, const Value& log_probabilities) {
  Value labels = cast(o.input(1), DType::i64);
  Value weights = full(o.draft, labels.shape(), {.real = 1}, log_probabilities.dtype());
  std::optional<Value> is_ignored;
  if (o.has("ignore_index")) {
    is_ignored = map("eq", {labels, number(static_cast<double>(o.integer("ignore_index")), labels)});
    labels = where(*is_ignored, number(0, labels), labels);
  }
  if (o.has_input(2)) weights = gather(o.input(2), labels, 0);
  Value losses =
      map("neg", {squeeze(take_along_axis(log_probabilities, unsqueeze(labels, {1}), 1), {1})}) * weights;
  if (is_ignored) {
    losses = where(*is_ignored, number(0, losses), losses);
    weights = where(*is_ignored, number(0, weights), weights);
  }
  const auto kind = o.choice("reduction", {"mean", "sum", "none"});
  if (kind == "none") return losses;
  const Value total = sum(losses, iota(losses.rank()), false);
  return kind == "sum" ? total : total / sum(weights, iota(weights.rank()), false);
}

Values softmax_cross_entropy(const Operation& o) {
  const Value log_probabilities = along("log_softmax", {o.input(0)}, 1);
  return {negative_log_likelihood(o, log_probabilities), log_probabilities};
}

}  // namespace

Operators reduction_operators() {
  using O = const Operation&;
  using X = const Value&;
  using Axes = const Ints&;
  return {
      reduction("ReduceL1", [](X x, Axes axes, bool keep) { return sum(map("abs", {x}), axes, keep); }),
      reduction("ReduceL2", l2_norm),
      reduction("ReduceLogSum", [](X x, Axes axes, bool keep) { return map("log", {sum(x, axes, keep)}); }),
      reduction("ReduceLogSumExp",
                [](X x, Axes axes, bool keep) {
                  return is_empty(x.shape()) ? extreme("max", x, axes, keep)
                                             : in_floats("logsumexp", x, axes, keep);
                }),
      reduction("ReduceMax", [](X x, Axes axes, bool keep) { return extreme("max", x, axes, keep); }),
      reduction("ReduceMean", [](X x, Axes axes, bool keep) { return in_floats("mean", x, axes, keep); }),
      reduction("ReduceMin", [](X x, Axes axes, bool keep) { return extreme("min", x, axes, keep); }),
      reduction("ReduceProd", multiply),
      reduction("ReduceSum", sum),
      reduction("ReduceSumSquare", [](X x, Axes axes, bool keep) { return sum(x * x, axes, keep); }),
      {"ArgMax", 1, "axis keepdims select_last_index",
       [](O o) { return position_of_largest(o, o.input(0)); }},
      {"ArgMin", 1, "axis keepdims select_last_index",
       [](O o) { return position_of_largest(o, order_reversed(o.input(0))); }},
      cumulative("CumProd", 1, [](X x, Index axis) { return scan_products(x, axis, true).back(); }),
      cumulative("CumSum", 0, [](X x, Index axis) { return along("cumsum", {x}, axis); }),
      {"TopK", 2, "axis k largest sorted", top_k},
      {"NegativeLogLikelihoodLoss", 3, "ignore_index reduction",
       [](O o) { return negative_log_likelihood(o, o.input(0)); }},
      {"SoftmaxCrossEntropyLoss", 3, "ignore_index reduction", softmax_cross_entropy},
  };
}

}  // namespace ingot::onnx_import
