#include <cmath>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value elementwise(OpId op, const Values& operands, Attributes attributes) {
  const Shape shape = broadcast_shape(operands);
  Values spread;
  for (const Value x : operands) spread.push_back(broadcast(x, shape));
  return operands[0].graph().add(op, spread, {operands.back().dtype(), shape}, std::move(attributes));
}

Value binary(OpId op, Operand a, Operand b) {
  return elementwise(op, {a.like(b.value()), b.like(a.value())});
}

Value checked_binary(OpId op, Value a, Value b) {
  if (!is_integer(b.dtype())) return elementwise(op, {a, b});
  if (op == OpId::div || op == OpId::rem) {
    return elementwise(op, {a, checked(b, compare(OpId::ne, b, 0), "integer division by zero")});
  }
  const int width = 8 * static_cast<int>(size_of(b.dtype()));
  const Value not_negative = b >= 0;
  const std::string fault = fmt::format("a shift count is outside 0 to {}", width - 1);
  return elementwise(op, {a, checked(b, not_negative & (b < width), fault)});
}

Value linear_combination(const Values& terms, std::vector<Number> weights) {
  return elementwise(OpId::linear_combination, terms, attr::Combination{std::move(weights)});
}

namespace {

Value build_checked(Call& call) { return checked_binary(call.op.node.id, call[0], call[1]); }

double maximum(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }
double minimum(double a, double b) { return std::isnan(b) ? b : std::min(a, b); }

// An operand gets no gradient where the comparison `loses` holds against the other. A tie is shared.
Value extremum_gradient(P p, OpId loses) {
  const Value own = p.result.operand(p.operand);
  const Value other = p.result.operand(1 - p.operand);
  const Value unless_tied = where(compare(loses, own, other), 0, p.upstream);
  const Value half = p.upstream * 0.5;
  return where(equal(own, other), half, unless_tied);
}

Value pow_gradient(P p) {
  if (p.operand == 0) {
    const Value slope = p.y * pow(p.x, p.y - 1);
    return where(equal(p.y, 0), 0, slope) * p.upstream;
  }
  const Value flat = equal(p.x, 0) & (p.y >= 0);
  return where(flat, 0, p.result * log(p.x)) * p.upstream;
}

Value atan2_gradient(P p) {
  const Value length = elementwise(OpId::hypot, {p.x, p.y});
  const Value divisor = where(equal(length, 0), 1, length);
  return p.upstream * ((p.operand == 0 ? p.y : -p.x) / divisor / divisor);
}

template <class Combine>
Op on_bits(OpId id, std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .arguments = {{"a"}, {"b"}},
          .accepts = integers,
          .build = pointwise,
          .node = {id, Form::elementwise},
          .on_integers = [](Integers x) { return Combine{}(x[0], x[1]); }};
}

// Tests the result rather than x, so that x need not be kept for the backward pass.
Value clamp_gradient(P p) {
  const Value at_low = p.result <= p.y;
  const Value at_high = p.result >= p.z;
  if (p.operand == 0) return where(at_low | at_high, 0, p.upstream);
  return where(p.operand == 1 ? at_low & ~at_high : at_high, p.upstream, 0);
}

Value build_linear_combination(Call& call) {
  std::vector<Number> weights;
  for (const Literal& weight : call.literals("weights")) weights.push_back(weight.as(call[0].dtype()));
  if (weights.size() != call.arguments.size()) {
    fail("linear_combination needs one weight for each of its {} arguments, but has {}",
         call.arguments.size(), weights.size());
  }
  return linear_combination(call.arguments, weights);
}

Value expand_linear_combination(Value root) {
  Value total;
  for (Index i = 0; i < root.arity(); ++i) {
    const Value term =
        root.operand(i) * splat(root.graph(), root.type(), root.as<attr::Combination>().weights[i]);
    total = total ? total + term : term;
  }
  return total;
}

}  // namespace

std::vector<Op> arithmetic_ops() {
  const std::vector<Argument> two{{"a"}, {"b"}};
  return {
      {.name = "add",
       .summary = "a + b.",
       .arguments = two,
       .accepts = arithmetic,
       .build = pointwise,
       .build_complex = part_by_part,
       .node = {OpId::add, Form::elementwise},
       .spelling = "{0} + {1}",
       .on_reals = [](Reals x) { return x[0] + x[1]; },
       .on_integers = [](Integers x) { return scalar::add(x[0], x[1]); },
       .gradient = [](P p) { return p.upstream; }},
      {.name = "sub",
       .summary = "a − b.",
       .arguments = two,
       .accepts = arithmetic,
       .build = pointwise,
       .build_complex = part_by_part,
       .node = {OpId::sub, Form::elementwise},
       .spelling = "{0} - {1}",
       .on_reals = [](Reals x) { return x[0] - x[1]; },
       .on_integers = [](Integers x) { return scalar::sub(x[0], x[1]); },
       .gradient = [](P p) { return p.operand == 0 ? p.upstream : -p.upstream; }},
      {.name = "mul",
       .summary = "a·b.",
       .arguments = two,
       .accepts = arithmetic,
       .build = pointwise,
       .build_complex = [](Call& c) { return complex_product(c[0], c[1]); },
       .node = {OpId::mul, Form::elementwise},
       .spelling = "{0} * {1}",
       .on_reals = [](Reals x) { return x[0] * x[1]; },
       .on_integers = [](Integers x) { return scalar::mul(x[0], x[1]); },
       .gradient = [](P p) { return p.upstream * (p.operand == 0 ? p.y : p.x); }},
      {.name = "div",
       .summary = "a/b. Integers truncate.",
       .arguments = two,
       .accepts = arithmetic,
       .build = build_checked,
       .build_complex = [](Call& c) { return complex_quotient(c[0], c[1]); },
       .node = {OpId::div, Form::elementwise},
       .spelling = "{0} / {1}",
       .costly = true,
       .on_reals = [](Reals x) { return x[0] / x[1]; },
       .on_integers = [](Integers x) { return scalar::div(x[0], x[1]); },
       .gradient = [](P p) { return p.operand == 0 ? p.upstream / p.y : -(p.upstream / p.y * p.result); }},
      {.name = "rem",
       .summary = "The remainder of a/b, with the sign of a.",
       .arguments = two,
       .accepts = numbers,
       .build = build_checked,
       .node = {OpId::rem, Form::elementwise},
       .costly = true,
       .on_reals = [](Reals x) { return std::fmod(x[0], x[1]); },
       .on_integers = [](Integers x) { return scalar::rem(x[0], x[1]); },
       .gradient =
           [](P p) {
             return p.operand == 0 ? p.upstream : -(p.upstream * elementwise(OpId::trunc, {p.x / p.y}));
           }},
      {.name = "pow",
       .summary = "a to the power b, as in C.",
       .arguments = two,
       .build = pointwise,
       .node = {OpId::pow, Form::elementwise},
       .costly = true,
       .on_reals = [](Reals x) { return std::pow(x[0], x[1]); },
       .gradient = pow_gradient},
      {.name = "maximum",
       .summary = "The larger of a and b.",
       .arguments = two,
       .accepts = numbers,
       .build = pointwise,
       .node = {OpId::maximum, Form::elementwise},
       .on_reals = [](Reals x) { return maximum(x[0], x[1]); },
       .on_integers = [](Integers x) { return std::max(x[0], x[1]); },
       .gradient = [](P p) { return extremum_gradient(p, OpId::lt); }},
      {.name = "minimum",
       .summary = "The smaller of a and b.",
       .arguments = two,
       .accepts = numbers,
       .build = pointwise,
       .node = {OpId::minimum, Form::elementwise},
       .on_reals = [](Reals x) { return minimum(x[0], x[1]); },
       .on_integers = [](Integers x) { return std::min(x[0], x[1]); },
       .gradient = [](P p) { return extremum_gradient(p, OpId::gt); }},
      {.name = "shift_left",
       .summary = "The bits of a, moved b places up.",
       .arguments = two,
       .accepts = integers,
       .build = build_checked,
       .node = {OpId::shift_left, Form::elementwise},
       .on_integers = [](Integers x) { return scalar::shift_left(x[0], x[1]); }},
      {.name = "shift_right",
       .summary = "The bits of a, moved b places down. Signed types keep their sign.",
       .arguments = two,
       .accepts = integers,
       .build = build_checked,
       .node = {OpId::shift_right, Form::elementwise},
       .on_integers = [](Integers x) { return scalar::shift_right(x[0], x[1]); }},
      on_bits<std::bit_and<>>(OpId::bit_and, "bit_and", "The bits that are set in both."),
      on_bits<std::bit_or<>>(OpId::bit_or, "bit_or", "The bits that are set in either."),
      on_bits<std::bit_xor<>>(OpId::bit_xor, "bit_xor", "The bits in which they differ."),
      {.name = "atan2",
       .summary = "The angle of the point (x, y), as in C, with zero gradient at the origin.",
       .arguments = {{"y"}, {"x"}},
       .build = pointwise,
       .node = {OpId::atan2, Form::elementwise},
       .costly = true,
       .on_reals = [](Reals x) { return std::atan2(x[0], x[1]); },
       .gradient = atan2_gradient},
      {.name = "fma",
       .summary = "a·b + c.",
       .arguments = {{"a"}, {"b"}, {"c"}},
       .accepts = numbers,
       .build = [](Call& c) { return c[0] * c[1] + c[2]; }},
      {.name = "clamp",
       .summary = "x within its bounds, and `high` where they cross.",
       .arguments = {{"x"}, {"low"}, {"high"}},
       .accepts = numbers,
       .build = pointwise,
       .node = {OpId::clamp, Form::elementwise},
       .on_reals = [](Reals x) { return minimum(maximum(x[0], x[1]), x[2]); },
       .on_integers = [](Integers x) { return std::min(std::max(x[0], x[1]), x[2]); },
       .gradient = clamp_gradient},
      {.name = "linear_combination",
       .summary = "The sum of each argument times its weight.",
       .arguments = {{"x", Argument::value, Argument::many}},
       .attributes = {{"weights", Rule::numbers}},
       .accepts = numbers,
       .build = build_linear_combination,
       .node = {OpId::linear_combination, Form::elementwise, attr::Combination{}},
       .expand = expand_linear_combination},
  };
}

}  // namespace ingot::ir
