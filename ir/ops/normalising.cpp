#include <cmath>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value softmax(Value x, Index axis) { return x.graph().add(OpId::softmax, {x}, x.type(), attr::Along{axis}); }
Value log_softmax(Value x, Index axis) {
  return x.graph().add(OpId::log_softmax, {x}, x.type(), attr::Along{axis});
}

Value masked(Value x, Value mask) { return mask ? where(broadcast(mask, x.shape()), x, -HUGE_VAL) : x; }

namespace {

// The operand less its row's largest element, unless the whole row is -inf.
Value shifted(Value root) {
  const Value x = root.operand(0);
  if (is_empty(x.shape())) return x;
  const Value top = reduce(OpId::max, x, {root.axis()});
  return x - where(equal(top, -HUGE_VAL), 0, top);
}

// The largest term is 1, so only a row that is all -inf sums to less.
Value row_total(Value terms, Index axis) { return binary(OpId::maximum, sum(terms, {axis}), 1); }

Value expand_softmax(Value root) {
  const Value terms = exp(shifted(root));
  return terms * (1 / row_total(terms, root.axis()));
}

Value expand_log_softmax(Value root) {
  const Value x = shifted(root);
  return x - log(row_total(exp(x), root.axis()));
}

// `line`, of rank 1, laid along `axis` of `x`.
Value along(Value line, Value x, Index axis) {
  if (line.rank() == 0) return line;
  if (line.shape() != Shape{x.size(axis)}) {
    fail("a weight or bias needs the shape {}, but {}", to_string(Shape{x.size(axis)}), describe(line));
  }
  return unsqueeze(unsqueeze(line, 1, x.rank() - axis - 1), 0, axis);
}

Value scaled_to_unit_rms(const Call& call, Value x) {
  const Index axis = call.axis_of(x);
  Value y = x * rsqrt(mean(square(x), {axis}) + call.number("eps"));
  if (call.optional(1)) y = y * along(call[1], x, axis);
  return call.optional(2) ? y + along(call[2], x, axis) : y;
}

Value build_batch_norm(Call& call) {
  const Value x = call[0];
  const Type line{x.dtype(), {x.size(checked_axis(x, 1))}};
  const auto declare = [&](Role role, const std::string& name, double init) {
    return call.surroundings.declare(role,
                                     {name, line, role == Role::param, {Init::constant, Literal::of(init)}});
  };
  const Value weight = declare(Role::param, "weight", 1);
  const Value bias = declare(Role::param, "bias", 0);
  const Value running_mean = declare(Role::state, "running_mean", 0);
  const Value running_var = declare(Role::state, "running_var", 1);

  Axes others = all_axes(x.rank());
  others.erase(others.begin() + 1);
  const Value batch_mean = mean(x, others);
  const Value batch_var = mean(square(x - batch_mean), others);
  const Value training = call.graph.add(OpId::training, {}, {DType::boolean});

  const Value samples = reduced_count(x, others);
  const Value unbiased_var = batch_var * (samples / binary(OpId::maximum, samples - 1, 1));
  // A NaN or an infinity would stay in the statistics for good, so its batch counts in no channel.
  const Value spoiled = sum(cast(~(unbiased_var < HUGE_VAL), DType::i32), {1});
  const Value counts = reshape(equal(spoiled, 0), {});
  const auto track = [&](const std::string& name, Value running, Value seen) {
    const Value share = reshape(seen, line.shape) * call.number("momentum");
    const Value next = where(counts, running * (1 - call.number("momentum")) + share, running);
    call.surroundings.update(name, where(training, next, running));
  };
  track("running_mean", running_mean, batch_mean);
  track("running_var", running_var, unbiased_var);

  const Value centred = x - where(training, batch_mean, along(running_mean, x, 1));
  const Value spread = rsqrt(where(training, batch_var, along(running_var, x, 1)) + call.number("eps"));
  const Value scaled = centred * (spread * along(weight, x, 1));
  return scaled + along(bias, x, 1);
}

}  // namespace

std::vector<Op> normalising_ops() {
  const Argument mask{"mask", Argument::condition, Argument::optional};
  const std::vector<Argument> affine{
      {"x"}, {"weight", Argument::value, Argument::optional}, {"bias", Argument::value, Argument::optional}};
  const Rule axis{"axis", Rule::integer, "-1"};
  const Rule eps{"eps", Rule::number, "1e-5"};
  return {
      {.name = "softmax",
       .summary = "eˣ/sum(eˣ) along `axis`, over the entries where the mask is true.",
       .arguments = {{"x"}, mask},
       .attributes = {axis},
       .build = [](Call& c) { return softmax(masked(c[0], c.optional(1)), c.axis_of(c[0])); },
       .node = {OpId::softmax, Form::composite, attr::Along{}},
       .expand = expand_softmax,
       .gradient =
           [](P p) { return p.result * (p.upstream - sum(p.upstream * p.result, {p.result.axis()})); }},
      {.name = "log_softmax",
       .summary = "The logarithm of `softmax`.",
       .arguments = {{"x"}, mask},
       .attributes = {axis},
       .build = [](Call& c) { return log_softmax(masked(c[0], c.optional(1)), c.axis_of(c[0])); },
       .node = {OpId::log_softmax, Form::composite, attr::Along{}},
       .expand = expand_log_softmax,
       .gradient =
           [](P p) {
             const Value total = sum(p.upstream, {p.result.axis()});
             return p.upstream - exp(p.result) * total;
           }},
      {.name = "layer_norm",
       .summary = "x with zero mean and unit variance along `axis`, times the weight, plus the bias.",
       .arguments = affine,
       .attributes = {axis, eps},
       .build = [](Call& c) { return scaled_to_unit_rms(c, c[0] - mean(c[0], {c.axis_of(c[0])})); }},
      {.name = "rms_norm",
       .summary = "x over its root mean square along `axis`, times the weight, plus the bias.",
       .arguments = affine,
       .attributes = {axis, eps},
       .build = [](Call& c) { return scaled_to_unit_rms(c, c[0]); }},
      {.name = "batch_norm",
       .summary = "PyTorch's `BatchNorm` over axis 1. Declares `NAME.weight` and `NAME.bias`, and the state "
                  "`NAME.running_mean` and `NAME.running_var`.",
       .attributes = {eps, {"momentum", Rule::number, "0.1"}},
       .declares = true,
       .build = build_batch_norm},
  };
}

}  // namespace ingot::ir
