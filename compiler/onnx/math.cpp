#include "compiler/onnx/math.hpp"

#include <algorithm>
#include <set>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/layout.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

Value elementwise(std::string_view op, const Values& operands, Attributes attributes, DType dtype) {
  Shape shape;
  for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape);
  Values aligned;
  for (const Value& operand : operands) aligned.push_back(aligned_with(operand, shape));
  Draft& draft = operands.front().draft();
  Value result = draft.op(op, aligned, std::move(attributes), dtype, shape);
  draft.fold(result, [&]() -> std::optional<Known> {
    std::vector<Known> columns;
    for (const Value& x : operands) columns.push_back(broadcast(*x.node->known, x.shape, shape));
    Known elements;
    for (std::size_t position = 0; position < columns.front().size(); ++position) {
      Known row;
      for (const Known& column : columns) row.push_back(column[position]);
      const auto folded = fold(op, row, operands.back().dtype(), dtype);
      if (!folded) return std::nullopt;
      elements.push_back(*folded);
    }
    return elements;
  });
  return result;
}

// A result must be a node of the function itself, and no other result.
Value own_result(const Value& value, const Function& body) {
  const bool is_own = value.node->scope == &body && value.node->kind == Node::Kind::op &&
                      std::ranges::count(body.results, value.node) == 0;
  return is_own ? value : value.draft().op("identity", {value}, {}, value.dtype(), value.shape);
}

class OpenFunction {
 public:
  explicit OpenFunction(Draft& draft) : draft_(draft), function_(draft.open_function()) {}
  OpenFunction(const OpenFunction&) = delete;
  OpenFunction& operator=(const OpenFunction&) = delete;
  ~OpenFunction() { draft_.close_function(); }
  [[nodiscard]] Function& get() const { return function_; }

 private:
  Draft& draft_;
  Function& function_;
};

// The function of a scan, and its results as seen from inside.
std::pair<const Function*, Values> write_step(const Values& carries, const Values& sequences,
                                              const std::function<Values(const Values&)>& step) {
  Draft& draft = sequences.front().draft();
  const OpenFunction open(draft);
  Function& body = open.get();
  body.carries = carries.size();
  Values arguments;
  for (const Value& x : carries) arguments.push_back(draft.argument("state", x.dtype(), x.shape));
  for (const Value& x : sequences)
    arguments.push_back(draft.argument("step", x.dtype(), part(x.shape, 1, x.rank())));
  for (const Value& argument : arguments) body.arguments.push_back(argument.node);
  Values results = step(arguments);
  for (Value& result : results) {
    result = own_result(result, body);
    result.node->name = body.results.size() < carries.size() ? "next" : "steps";
    body.results.push_back(result.node);
  }
  return {&body, results};
}

}  // namespace

Value number(Draft& draft, double value, DType dtype) {
  return draft.constant(dtype, {}, {Scalar::of(value, dtype)});
}

Value number(double value, const Value& like) { return number(like.draft(), value, like.dtype()); }

Value integers(Draft& draft, const Ints& values) {
  Known elements(values.size());
  std::ranges::transform(values, elements.begin(), [](Index value) { return Scalar::of(value); });
  return draft.constant(DType::i64, {std::ssize(values)}, elements);
}

Value full(Draft& draft, const Shape& shape, const Scalar& value, DType dtype) {
  const Attributes attributes{
      {"shape", json(stored_shape(shape))}, {"value", json(value, dtype)}, {"dtype", json(dtype)}};
  Value result = draft.op("full", {}, attributes, dtype, shape);
  draft.fold(result, [&] { return Known(merged(shape).size, value); });
  return result;
}

Value arange(Draft& draft, Index count, DType dtype) {
  Value result = draft.op("arange", {}, {{"stop", json(count)}, {"dtype", json(dtype)}}, dtype, {count});
  draft.fold(result, [&] {
    Known elements;
    for (const Index i : iota(count)) elements.push_back(Scalar::of(static_cast<double>(i), dtype));
    return elements;
  });
  return result;
}

Value sizes_as_value(Draft& draft, const Shape& shape) {
  Value sizes = integers(draft, sizes_of(shape));
  const auto axis = batch_axis(shape);
  if (!axis) return sizes;
  // These nodes remain only if the model computes with the batch size itself.
  const Value batch = reduce("sum", full(draft, {batch_dim}, Scalar::of(1), DType::i64), {0}, false);
  const Value is_batch =
      map("eq", {arange(draft, rank_of(shape)), number(static_cast<double>(*axis), sizes)});
  Value result = where(is_batch, sizes * batch, sizes);
  result.node->known = sizes.node->known;
  result.node->known->at(*axis).times_batch = true;
  return result;
}

Value map(std::string_view op, const Values& operands, Attributes attributes) {
  static const std::set<std::string_view> comparisons = {"eq", "ne", "lt", "le", "gt", "ge"};
  const DType dtype = operands.back().dtype();
  for (const Value& operand : std::span(operands).subspan(op == "where" ? 1 : 0)) {
    if (operand.dtype() != dtype) {
      refuse("its operands mix the types {} and {}", name_of(operand.dtype()), name_of(dtype));
    }
  }
  return elementwise(op, operands, std::move(attributes), comparisons.contains(op) ? DType::boolean : dtype);
}

Value cast(const Value& x, DType dtype) {
  return x.dtype() == dtype ? x : elementwise("cast", {x}, {{"dtype", json(dtype)}}, dtype);
}

Value where(const Value& condition, const Value& a, const Value& b) {
  return map("where", {condition, a, b});
}

Value reduce(std::string_view op, const Value& x, const Ints& axes, bool keep_axes) {
  if (axes.empty()) return x;
  Shape kept = x.shape;
  Ints stored_axes;
  bool removes_batch = false;
  for (const Index axis : normalize_axes(axes, x.rank())) {
    stored_axes.push_back(stored_axis(x.shape, axis));
    if (kept[axis].batched && kept[axis] != batch_dim) stored_axes.push_back(axis + 1);
    removes_batch = removes_batch || kept[axis].batched;
    kept[axis] = 1;
  }
  Shape dropped;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) + std::ranges::count(axes, axis - x.rank()) == 0) {
      dropped.push_back(x.shape[axis]);
    }
  }
  std::ranges::sort(stored_axes);
  Attributes attributes{{"axes", json(stored_axes)}};
  const bool keeps_stored_axes = keep_axes && !removes_batch;
  if (keeps_stored_axes) attributes.emplace_back("keepdims", "true");
  const Value result = x.draft().op(op, {x}, attributes, x.dtype(), keeps_stored_axes ? kept : dropped);
  return keep_axes ? reshape(result, kept) : result;
}

Value along(std::string_view op, const Values& operands, Index axis, Attributes attributes) {
  const Value& x = operands.front();
  axis = normalize_axis(axis, x.rank());
  if (x.dim(axis) != batch_dim) x.require_fixed(axis);
  const Index stored = stored_axis(x.shape, axis);
  if (stored != rank_of(x.node->stored_shape) - 1) attributes.emplace_back("axis", json(stored));
  Value result = x.draft().op(op, operands, std::move(attributes), x.dtype(), x.shape);
  result.node->axes = {stored};
  return result;
}

Value combine_taps(std::string_view op, const Value& x, Index axis, const Taps& taps) {
  if (taps.count > limit::taps) refuse("its window has more than {} elements along an axis", limit::taps);
  const auto tap = [&](Index i) { return slice(x, axis, i * taps.dilation, taps.positions, taps.stride); };
  Value result = tap(0);
  for (Index i = 1; i < taps.count; ++i) result = map(op, {result, tap(i)});
  return result;
}

Value argmax(const Value& x, Index axis) {
  axis = normalize_axis(axis, x.rank());
  if (x.size(axis) == 0) refuse("axis {} of {} is empty", axis, describe(x.shape));
  const Shape shape = part(x.shape, 0, axis) + part(x.shape, axis + 1, x.rank());
  return x.draft().op("argmax", {x}, {{"axis", json(stored_axis(x.shape, axis))}}, DType::i64, shape);
}

Value matmul(const Value& a, const Value& b) {
  if (a.rank() == 1) {
    const Value row = matmul(unsqueeze(a, {0}), b);
    return squeeze(row, {b.rank() == 1 ? -1 : -2});
  }
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.size(-1) != b.size(-2) || a.dtype() != b.dtype()) {
    refuse("cannot multiply {}{} by {}{}", name_of(a.dtype()), describe(a.shape), name_of(b.dtype()),
           describe(b.shape));
  }
  const Shape stack = broadcast_shapes(part(a.shape, 0, a.rank() - 2), part(b.shape, 0, b.rank() - 2));
  const Shape shape = stack + Shape{a.dim(-2), b.dim(-1)};
  Attributes attributes;
  if (!is_float(a.dtype())) attributes.emplace_back("dtype", json(a.dtype()));
  const auto write = [&](const Value& x, const Value& y, const Shape& result) {
    return a.draft().op("matmul", {x, y}, attributes, a.dtype(), result);
  };

  // A plain matrix on the right treats all rows alike, wherever they are stored.
  if (!batch_axis(shape) || (b.rank() == 2 && !batch_axis(b.shape))) return write(a, b, shape);
  if (batch_axis(stack)) {
    return write(aligned_with(a, stack + part(a.shape, a.rank() - 2, a.rank())),
                 aligned_with(b, stack + part(b.shape, b.rank() - 2, b.rank())), shape);
  }
  // The batch is in the rows or columns, so each example is a product of its own.
  const auto by_example = [&](const Shape& of) {
    return Shape{batch_dim} + shape_of(sizes_of(padded(of, rank_of(shape))));
  };
  const Value left = batch_axis(a.shape) ? relabel(a, by_example(a.shape)) : a;
  const Value right = batch_axis(b.shape) ? relabel(b, by_example(b.shape)) : b;
  return relabel(write(left, right, by_example(shape)), shape);
}

Values scan(const Values& carries, const Values& sequences, bool reverse,
            const std::function<Values(const Values&)>& step) {
  const Index length = sequences.front().size(0);
  const Index axis = stored_axis(sequences.front().shape, 0);
  for (const Value& sequence : sequences) {
    if (sequence.size(0) != length) refuse("its sequences have {} and {} steps", length, sequence.size(0));
    if (stored_axis(sequence.shape, 0) != axis)
      refuse_dynamic_batch("only some of its sequences have a batch");
  }
  if (length == 0) refuse("its sequences are empty");
  const auto [body, inner] = write_step(carries, sequences, step);
  if (inner.size() < carries.size()) refuse("its body gives fewer results than it has states");

  Draft& draft = sequences.front().draft();
  Values args = carries;
  args.insert(args.end(), sequences.begin(), sequences.end());
  Attributes attributes{{"carries", json(std::ssize(carries))},
                        {"sequences", json(std::ssize(sequences))},
                        {"axis", json(axis)}};
  if (reverse) attributes.emplace_back("reverse", "true");
  const Value loop = draft.op("scan", args, attributes, DType::f32, {});
  loop.node->body = body;

  Values results;
  for (std::size_t i = 0; i < inner.size(); ++i) {
    const bool is_carry = i < carries.size();
    const Shape shape = is_carry ? inner[i].shape : Shape{length} + inner[i].shape;
    if (is_carry && (shape != carries[i].shape || inner[i].dtype() != carries[i].dtype())) {
      refuse("a step changes the type of its state {}, of shape {}", i, describe(carries[i].shape));
    }
    if (!is_carry && stored_axis(shape, 0) != axis)
      refuse_dynamic_batch("only some of its sequences have a batch");
    results.push_back(draft.scan_result(loop, i, inner[i].dtype(), shape));
  }
  return results;
}

}  // namespace ingot::onnx_import
