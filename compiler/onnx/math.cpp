#include "compiler/onnx/math.hpp"

#include "compiler/onnx/layout.hpp"

namespace ingot::onnx_import {

Value number(Draft& draft, double value, DType dtype) {
  return draft.constant(dtype, {}, {Scalar::of(value, dtype)});
}

Value number(double value, const Value& like) { return number(like.draft(), value, like.dtype()); }

Value size_like(const Dim& size, const Value& like) {
  return full(like.draft(), {}, Scalar::of(size), like.dtype());
}

Value integers(Draft& draft, const Ints& values) {
  Known elements(values.size());
  std::ranges::transform(values, elements.begin(), [](Index value) { return Scalar::of(value); });
  return draft.constant(DType::i64, {std::ssize(values)}, elements);
}

Value reals(Draft& draft, const std::vector<double>& values) {
  Known elements;
  for (const double x : values) elements.push_back({.real = x});
  return draft.constant(DType::f32, {std::ssize(values)}, elements);
}

Value full(Draft& draft, const Shape& shape, const Scalar& value, DType dtype) {
  return draft.op("full", {}, {{"shape", shape}, {"value", {value, dtype}}, {"dtype", dtype}});
}

Value arange(Draft& draft, const Dim& count, DType dtype) {
  return draft.op("arange", {}, {{"stop", count}, {"dtype", dtype}});
}

Value sizes_as_value(Draft& draft, const Shape& shape) {
  if (is_fixed(shape)) return integers(draft, fixed(shape, "a size"));
  Values sizes;
  for (const Dim& size : shape) sizes.push_back(full(draft, {1}, Scalar::of(size), DType::i64));
  return concat(sizes, 0);
}

Value map(std::string_view op, const Values& operands, Attributes attributes) {
  Draft& draft = operands.front().draft();
  Values args = operands;
  for (Value& x : args) {
    for (const Value& other : operands) {
      equate_for_broadcast(draft, other.shape(), x.shape());
      // The graph format takes [n] against [n, 1] for a slip, which in ONNX it is not.
      if (x.rank() == 1 && !x.dim(0).is_fixed() && other.shape() == Shape{x.dim(0), 1}) x = unsqueeze(x, {0});
    }
  }
  const Value result = draft.op(op, args, std::move(attributes));
  result.node->is_elementwise = true;
  return result;
}

Value cast(const Value& x, DType dtype) {
  return x.dtype() == dtype ? Value{x.node} : map("cast", {x}, {{"dtype", dtype}});
}

Value widened(const Value& x) {
  if (!ir::is_narrow_float(x.dtype())) return x;
  return cast(x.node->op == "cast" ? x.arg(0) : x, DType::f32);
}

Value clamp(const Value& x, double low, double high) {
  return map("clamp", {x, number(low, x), number(high, x)});
}

Value where(const Value& condition, const Value& a, const Value& b) {
  return map("where", {condition, a, b});
}

Value divided_by_norm(const Value& x, const Value& norm) {
  return x / where(map("eq", {norm, number(0, x)}), number(1, x), norm);
}

Value reduce(std::string_view op, const Value& x, const Ints& axes, bool keep_axes) {
  if (axes.empty()) return x;
  Ints sorted = normalize_axes(axes, x.rank());
  std::ranges::sort(sorted);
  Attributes attributes{{"axes", sorted}};
  if (keep_axes) attributes.emplace_back("keepdims", Setting::yes());
  return x.draft().op(op, {x}, attributes);
}

Value along(std::string_view op, const Values& operands, Index axis, Attributes attributes) {
  const Value& x = operands.front();
  axis = normalize_axis(axis, x.rank());
  if (axis != x.rank() - 1) attributes.emplace_back("axis", axis);
  return x.draft().op(op, operands, std::move(attributes));
}

Value combine_taps(std::string_view op, const Value& x, Index axis, const Taps& taps) {
  if (taps.count > limit::taps) refuse("its window has more than {} elements along an axis", limit::taps);
  const auto tap = [&](Index i) { return slice(x, axis, i * taps.dilation, taps.positions, taps.stride); };
  Value result = tap(0);
  for (Index i = 1; i < taps.count; ++i) result = map(op, {result, tap(i)});
  return result;
}

Value argmax(const Value& x, Index axis) {
  return x.draft().op("argmax", {x}, {{"axis", normalize_axis(axis, x.rank())}});
}

Value matmul(const Value& a, const Value& b) {
  Draft& draft = a.draft();
  draft.equate(a.dim(-1), b.dim(b.rank() == 1 ? 0 : -2));
  if (a.rank() > 2 && b.rank() > 2)
    equate_for_broadcast(draft, part(a.shape(), 0, a.rank() - 2), part(b.shape(), 0, b.rank() - 2));
  Attributes attributes;
  if (!is_float(a.dtype())) attributes.emplace_back("dtype", a.dtype());
  return draft.op("matmul", {a, b}, attributes);
}

}  // namespace ingot::onnx_import
