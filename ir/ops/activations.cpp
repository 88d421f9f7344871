#include <cmath>
#include <numbers>

#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Value build_dropout(Call& call) {
  const double rate = call.number("rate");
  if (!(rate >= 0 && rate <= 1)) fail("'rate' must be from 0 to 1, but it is {}", rate);
  const Value x = call[0];
  const Value kept = random_uniform(call.surroundings.random_stream(), {DType::f32, x.shape()}) >= rate;
  const Value dropped = x * where(kept, full_like(x, rate < 1 ? 1 / (1 - rate) : 0), 0);
  return where(call.graph.add(OpId::training, {}, {DType::boolean}), dropped, x);
}

Value build_gelu_tanh(Call& call) {
  const Value x = call[0];
  const double scale = 2 * std::sqrt(2 / std::numbers::pi);  // (1 + tanh u) / 2 is sigmoid(2u)
  return x * sigmoid(x * (square(x) * (0.044715 * scale) + scale));
}

}  // namespace

std::vector<Op> activation_ops() {
  return {
      {.name = "relu",
       .summary = "max(x, 0).",
       .accepts = numbers,
       .build = pointwise,
       .node = {OpId::relu, Form::elementwise},
       .on_reals = [](Reals x) { return x[0] < 0 ? 0 : x[0]; },
       .on_integers = [](Integers x) { return std::max<std::int64_t>(x[0], 0); },
       .gradient = [](P p) { return where(p.result <= 0, 0, p.upstream); }},
      {.name = "crelu",
       .summary = "clamp(x, 0, 1).",
       .accepts = numbers,
       .build = [](Call& c) { return clamp(c[0], 0, 1); }},
      {.name = "screlu",
       .summary = "clamp(x, 0, 1)².",
       .accepts = numbers,
       .build = [](Call& c) { return square(clamp(c[0], 0, 1)); }},
      {.name = "sqrrelu",
       .summary = "max(x, 0)².",
       .accepts = numbers,
       .build = [](Call& c) { return square(elementwise(OpId::relu, {c[0]})); }},
      {.name = "sigmoid",
       .summary = "1/(1 + e⁻ˣ).",
       .build = pointwise,
       .node = {OpId::sigmoid, Form::elementwise},
       .costly = true,
       .on_reals = [](Reals x) { return 1 / (1 + std::exp(-x[0])); },
       .gradient = [](P p) { return p.upstream * (p.result * (1 - p.result)); }},
      {.name = "silu", .summary = "x·sigmoid(x).", .build = [](Call& c) { return c[0] * sigmoid(c[0]); }},
      {.name = "softplus",
       .summary = "log(1 + eˣ).",
       .build = pointwise,
       .node = {OpId::softplus, Form::elementwise},
       .costly = true,
       .on_reals = [](Reals x) { return std::max(x[0], 0.0) + std::log1p(std::exp(-std::abs(x[0]))); },
       .gradient = [](P p) { return p.upstream * sigmoid(p.x); }},
      {.name = "gelu",
       .summary = "x·Φ(x), by erf.",
       .build =
           [](Call& c) {
             return c[0] * (elementwise(OpId::erf, {c[0] * (std::numbers::sqrt2 / 2)}) * 0.5 + 0.5);
           }},
      {.name = "gelu_tanh", .summary = "The tanh approximation of `gelu`.", .build = build_gelu_tanh},
      {.name = "leaky_relu",
       .summary = "x where it is positive, else slope·x.",
       .attributes = {{"slope", Rule::number, "0.01"}},
       .build =
           [](Call& c) {
             const Value leaked = c[0] * c.number("slope");
             return where(c[0] > 0, c[0], leaked);
           }},
      {.name = "dropout",
       .summary = "Zeroes elements at random and scales the rest by 1/(1 − rate). The identity in `infer`.",
       .attributes = {{"rate", Rule::number}},
       .build = build_dropout},
  };
}

}  // namespace ingot::ir
