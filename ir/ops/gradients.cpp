#include "ir/graph/gradient.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Value pass_through(Value x, Value value) { return elementwise(OpId::pass_through, {x, value}); }

Value build_grad(Call& call) {
  const Value y = call[0];
  const Value x = call[1];
  if (!is_real(y.dtype()) || (kind_of(x.dtype()) & inexact) == 0) {
    fail("grad needs a float y and a float or complex x, but {} and {}", describe(y), describe(x));
  }
  const Values found = gradients(y, full_like(y, 1), is_complex(x.dtype()) ? x.operands() : Values{x});
  return is_complex(x.dtype()) ? make_complex(found[0], found[1]) : found[0];
}

}  // namespace

std::vector<Op> gradient_ops() {
  return {
      {.name = "stop_gradient",
       .summary = "x, with zero gradient.",
       .accepts = any_kind,
       .build = pointwise,
       .build_complex = part_by_part,
       .node = {OpId::stop_gradient, Form::elementwise},
       .expand = [](Value root) { return root.operand(0); },
       .gradient = [](P /*p*/) { return Value{}; }},
      {.name = "clamp_pass_through",
       .summary = "clamp(x, low, high), with gradient 1.",
       .attributes = {{"low", Rule::number}, {"high", Rule::number}},
       .build = [](Call& c) { return pass_through(c[0], clamp(c[0], c.number("low"), c.number("high"))); }},
      {.name = "fake_quantize",
       .summary = "round(x·scale)/scale, with gradient 1.",
       .attributes = {{"scale", Rule::number}},
       .build =
           [](Call& c) {
             return pass_through(c[0],
                                 elementwise(OpId::round, {c[0] * c.number("scale")}) / c.number("scale"));
           }},
      {.name = "grad",
       .summary = "∂sum(y)/∂x for named values, in the graph as written. It can be differentiated again.",
       .arguments = {{"y", Argument::free}, {"x", Argument::free}},
       .build = build_grad},
      // pass_through(x, value) is the value, with the gradient of x.
      {.name = "pass_through",
       .node = {OpId::pass_through, Form::elementwise},
       .expand = [](Value root) { return root.operand(1); },
       .gradient = [](P p) { return p.operand == 0 ? p.upstream : Value{}; }},
  };
}

}  // namespace ingot::ir
