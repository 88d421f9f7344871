#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value power_error(Value a, Value b, double power) {
  return elementwise(OpId::power_error, {a, b}, attr::Power{Number::from_real(power, a.dtype())});
}

namespace {

// True at each row's label. It compares with every class, since indexing would keep it from fusing.
Value is_label(const Call& call, const Shape& shape) {
  const Index axis = std::ssize(shape) - 1;
  const Shape rows(shape.begin(), shape.end() - 1);
  if (call[1].shape() != rows && call[1].rank() != 0) {
    fail("cross_entropy needs labels of the shape {}, but {}", to_string(rows), describe(call[1]));
  }
  Value labels = broadcast(unsqueeze(broadcast(call[1], rows), axis), shape);
  Value counted;
  if (call.has("ignore")) {
    const Number ignored = call.literal("ignore").as(DType::i64);
    const DType dtype = labels.dtype();
    if (Number::from_integer(ignored.integer(), dtype) == ignored) {
      counted = compare(OpId::ne, labels, splat(call.graph, {dtype, shape}, ignored));
      labels = where(counted, labels, 0);
    }
  }
  const Value classes = indices_along(call.graph, shape, axis);
  const Value hit = equal(checked_indices(labels, 0, shape.back(), "a label"), classes);
  return counted ? hit & counted : hit;
}

Value build_cross_entropy(Call& call) {
  const Value logits = call[0];
  const Value target = call[1];
  const Index axis = checked_axis(logits, -1);
  if (!is_integer(target.dtype()) && (target.dtype() != logits.dtype() || call.has("ignore"))) {
    fail("cross_entropy needs integer labels, or weights of the logits' dtype and no 'ignore', but {} and {}",
         describe(logits), describe(target));
  }
  const Value log_p = log_softmax(logits, axis);
  const Value terms = is_integer(target.dtype()) ? where(is_label(call, logits.shape()), log_p, 0)
                                                 : log_p * broadcast(target, logits.shape());
  return squeeze(-sum(terms, {axis}), {axis});
}

}  // namespace

std::vector<Op> loss_ops() {
  return {
      {.name = "squared_error",
       .summary = "(a − b)².",
       .arguments = {{"a"}, {"b"}},
       .accepts = numbers,
       .build = [](Call& c) { return square(c[0] - c[1]); }},
      {.name = "power_error",
       .summary = "The magnitude of a − b to the power `power`.",
       .arguments = {{"a"}, {"b"}},
       .attributes = {{"power", Rule::number}},
       .build = [](Call& c) { return power_error(c[0], c[1], c.number("power")); },
       .node = {OpId::power_error, Form::elementwise, attr::Power{}},
       .expand =
           [](Value root) {
             return pow(abs(root.operand(0) - root.operand(1)), root.as<attr::Power>().exponent.real());
           }},
      {.name = "cross_entropy",
       .summary =
           "Over the last axis, which it removes. The target is integer labels, of which `ignore` gives 0, "
           "or weights that broadcast to the logits.",
       .arguments = {{"logits"}, {"target", Argument::free}},
       .attributes = {{"ignore", Rule::integer, Rule::optional}},
       .build = build_cross_entropy},
  };
}

}  // namespace ingot::ir
