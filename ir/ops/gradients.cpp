#include "ir/graph/gradient.hpp"
#include "ir/graph/loop.hpp"
#include "ir/graph/mapping.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Value pass_through(Value x, Value value) { return elementwise(OpId::pass_through, {x, value}); }

void check_variables(const Call& call, Kinds for_y, Kinds for_x) {
  if ((kind_of(call[0].dtype()) & for_y) == 0 || (kind_of(call[1].dtype()) & for_x) == 0) {
    fail("{} needs a {} y and a {} x, but {} and {}", call.op.name, to_string(for_y), to_string(for_x),
         describe(call[0]), describe(call[1]));
  }
}

// u·∂y/∂x.
Value pulled_back(Value y, Value x, Value u) {
  const Value stored = to_stored(y);
  const Values found = gradients(stored, to_stored(u), is_complex(x.dtype()) ? x.operands() : Values{x});
  return is_complex(x.dtype()) ? make_complex(found[0], found[1]) : found[0];
}

// A variable that nothing reads yet. Derivatives are linear in it, so its value does not matter.
Value new_variable(Value like) {
  const Value zeros = full_like(like, 0);
  if (!is_complex(like.dtype())) return identity(zeros);
  const Value re = identity(real_part(zeros));
  return make_complex(re, identity(imaginary_part(zeros)));
}

// Forward mode needs no rules of its own: u·∂y/∂x is linear in u, and its gradient by u applies ∂y/∂x.
struct Linearised {
  Linearised(Value y, Value x) : u(new_variable(y)), transposed(pulled_back(y, x, u)) {}
  [[nodiscard]] Value times(Value v) const { return pulled_back(transposed, u, v); }
  Value u, transposed;
};

Value like(Value direction, Value model) {
  if (direction.dtype() != model.dtype())
    fail("the direction must be {}, but {}; convert it with cast", to_string(model.type()),
         describe(direction));
  return broadcast(direction, model.shape());
}

Value build_grad(Call& call) {
  check_variables(call, reals, inexact);
  return pulled_back(call[0], call[1], full_like(call[0], 1));
}

Value build_vjp(Call& call) {
  check_variables(call, inexact, inexact);
  return pulled_back(call[0], call[1], like(call[2], call[0]));
}

Value build_jvp(Call& call) {
  check_variables(call, inexact, inexact);
  return Linearised(call[0], call[1]).times(like(call[2], call[1]));
}

Shape after(Value x, Index shared) { return {x.shape().begin() + shared, x.shape().end()}; }

// Calls `apply` on all unit vectors at once. A unit vector has the type of `model`, and a single 1 in the
// axes after the shared ones. The results lie along a new axis, after the shared axes.
Value on_unit_vectors(Value model, Index shared, const std::function<Value(Value)>& apply) {
  Graph& graph = model.graph();
  const Dim size = count(after(model, shared));
  const Value unit = cast(equal(indices_along(graph, {size, size}, 0), indices_along(graph, {size, size}, 1)),
                          model.dtype());
  const Value aligned = unsqueeze(reshape(unit, joined({size}, after(model, shared))), 1, shared);
  const Value seeds =
      move_axis(broadcast(aligned, joined({size}, model.shape())), 0, step_axis(model.shape()));
  const Value seed = new_variable(model);
  const Value one = apply(seed);
  return move_axis(map_over_seed(one, seed, seeds), step_axis(one.shape()), shared);
}

Value jacobian(Value y, Value x, Index shared) {
  const Shape shape = joined(y.shape(), after(x, shared));
  if (is_empty(shape)) return splat(y.graph(), {y.dtype(), shape}, Number{});
  if (count(after(y, shared)).max() <= count(after(x, shared)).max()) {
    const Value rows = on_unit_vectors(y, shared, [&](Value u) { return pulled_back(y, x, u); });
    return reshape(cast(rows, y.dtype()), shape);
  }
  const Linearised linear(y, x);
  const Value columns = on_unit_vectors(x, shared, [&](Value v) { return linear.times(v); });
  return reshape(move_axis(columns, shared, columns.rank() - 1), shape);
}

// How many leading axes y and x share. `differentiated` is the value whose Jacobian is taken.
Index shared_axes(const Call& call, Value differentiated) {
  const Value y = call[0], x = call[1];
  const bool have_batch = y.rank() > 0 && x.rank() > 0 && y.size(0).is_batch() && x.size(0).is_batch();
  const Index shared = call.has("shared") ? call.size("shared", 0) : have_batch ? 1 : 0;
  if (shared > std::min(differentiated.rank(), x.rank()) ||
      !std::equal(x.shape().begin(), x.shape().begin() + shared, differentiated.shape().begin()))
    fail("y and x must have their first {} axes in common, but {} and {}", shared, describe(y), describe(x));
  return shared;
}

Value build_jacobian(Call& call) {
  check_variables(call, reals, reals);
  return jacobian(call[0], call[1], shared_axes(call, call[0]));
}

Value build_hessian(Call& call) {
  check_variables(call, reals, reals);
  const Value slope = pulled_back(call[0], call[1], full_like(call[0], 1));
  return jacobian(slope, call[1], shared_axes(call, slope));
}

}  // namespace

std::vector<Op> gradient_ops() {
  const Argument y{"y", Argument::free}, x{"x", Argument::variable};
  const Rule shared{"shared", Rule::integer, Rule::optional};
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
       .arguments = {y, x},
       .build = build_grad},
      {.name = "jvp",
       .summary = "∂y/∂x·v, typed as y.",
       .arguments = {y, x, {"v", Argument::free}},
       .build = build_jvp},
      {.name = "vjp",
       .summary = "u·∂y/∂x, typed as x.",
       .arguments = {y, x, {"u", Argument::free}},
       .build = build_vjp},
      {.name = "jacobian",
       .summary =
           "∂y/∂x, with the axes of y and then those of x. The first `shared` axes of both count independent "
           "problems, and are there once: by default 1 if both start with the batch, else 0.",
       .arguments = {y, x},
       .attributes = {shared},
       .build = build_jacobian},
      {.name = "hessian",
       .summary = "The `jacobian` of `grad(y, x)`.",
       .arguments = {y, x},
       .attributes = {shared},
       .build = build_hessian},
      // pass_through(x, value) is the value, with the gradient of x.
      {.name = "pass_through",
       .node = {OpId::pass_through, Form::elementwise},
       .expand = [](Value root) { return root.operand(1); },
       .gradient = [](P p) { return p.operand == 0 ? p.upstream : Value{}; }},
  };
}

}  // namespace ingot::ir
