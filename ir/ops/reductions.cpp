#include <cmath>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value reduce(OpId op, Value x, Axes axes) {
  std::erase_if(axes, [&](Index axis) { return x.size(axis) == 1; });
  if (axes.empty()) return x;
  std::ranges::sort(axes);
  Type type = x.type();
  for (const Index axis : axes) {
    if (op != OpId::sum && x.size(axis) == 0)
      fail("an empty axis has no {}: {}", row_of(op).name, describe(x));
    type.shape[axis] = 1;
  }
  return x.graph().add(op, {x}, type, attr::Over{axes});
}

Value reduced_count(Value x, const Axes& axes) {
  const Dim all = count(permuted(x.shape(), axes));
  const Value factor = size_as_value(x.graph(), {x.dtype()}, all.common_factor());
  return all.is_fixed() ? factor : size_as_value(x.graph(), {x.dtype()}, all.without_factor()) * factor;
}

Value mean(Value x, const Axes& axes) {
  const Value share = 1 / reduced_count(x, axes);
  return sum(x, axes) * share;
}

namespace {

// `build` for a reduction that `Reduce` computes with the rank kept.
template <Value (*Reduce)(Value, const Axes&)>
Value over_axes(Call& call) {
  const Value x = call[0];
  Axes axes;
  for (const Index written : call.has("axes") ? call.axes("axes") : all_axes(x.rank())) {
    if (contains(axes, checked_axis(x, written))) fail("'axes' names axis {} twice", written);
    axes.push_back(checked_axis(x, written));
  }
  const Value result = Reduce(x, axes);
  return call.flag("keepdims") ? result : squeeze(result, axes);
}

Value max(Value x, const Axes& axes) { return reduce(OpId::max, x, axes); }
Value min(Value x, const Axes& axes) { return reduce(OpId::min, x, axes); }
Value sum_squares(Value x, const Axes& axes) { return sum(square(x), axes); }

Value complex_sum_squares(Call& call) {
  Call summing{*find_op("sum"), call.graph, call.surroundings, {}, call.attributes};
  summing.arguments = {complex_product(call[0], call[0])};
  return summing.build();
}

// The square root's slope is infinite at 0, so a total of 0 is kept away from it.
Value norm(Value x, const Axes& axes) {
  const Value total = sum_squares(x, axes);
  const Value is_zero = equal(total, 0);
  return where(is_zero, 0, sqrt(where(is_zero, 1, total)));
}

Value logsumexp(Value x, const Axes& axes) {
  if (is_empty(x.shape())) return log(sum(x, axes));
  const Value top = max(stop_gradient(x), axes);
  const Value shift = where(equal(abs(top), HUGE_VAL), 0, top);
  return log(sum(exp(x - shift), axes)) + shift;
}

Value build_argmax(Call& call) {
  const Value x = call[0];
  const Index axis = call.axis_of(x);
  const Value top = equal(x, max(x, {axis}));
  const Value found = is_real(x.dtype()) ? top | compare(OpId::ne, x, x) : top;
  const Value candidates = where(found, indices_along(call.graph, x.shape(), axis), INT32_MAX);
  return squeeze(cast(min(candidates, {axis}), DType::i64), {axis});
}

Tensor evaluate_sum(const Evaluation& e) {
  Sums sums(e.type);
  for_each_position(e[0].type.shape, {Layout::dense(e.type.shape), e[0].layout()},
                    [&](const Index* at) { sums.add(at[0], e[0].elements[at[1]]); });
  return sums.rounded();
}

Tensor evaluate_dot(const Evaluation& e) {
  Sums sums(e.type);
  for_each_position(e[0].type.shape, std::vector{Layout::dense(e.type.shape), e[0].layout()},
                    [&](const Index* at) {
                      for (Index i = 0; i < std::ssize(e.operands); i += 2)
                        sums.add(at[0], e[i].elements[at[1]], e[i + 1].elements[at[1]]);
                    });
  return sums.rounded();
}

template <class Better>
Tensor evaluate_extremum(const Evaluation& e) {
  Tensor result = Tensor::zeros(e.type);
  // An axis whose size varies may turn out to be empty.
  std::ranges::fill(result.elements, Number::from_real(Better{}(1, 0) ? -HUGE_VAL : HUGE_VAL, e.type.dtype));
  for_each_position(e[0].type.shape, {result.layout(), e[0].layout()}, [&](const Index* at) {
    const Number x = e[0].elements[at[1]];
    Number& best = result.elements[at[0]];
    const bool better = is_real(e.type.dtype) ? Better{}(x.real(), best.real()) || std::isnan(x.real())
                                              : Better{}(x.integer(), best.integer());
    if (better) best = x;
  });
  return result;
}

Value extremum_gradient(P p) {
  const Value wins = equal(p.x, p.result);
  const Value winners = sum(cast(wins, p.x.dtype()), p.result.axes());
  return where(wins, p.upstream / winners, 0);
}

}  // namespace

std::vector<Op> reduction_ops() {
  const std::vector<Rule> over{{"axes", Rule::integers, Rule::optional}, {"keepdims", Rule::flag, "false"}};
  return {
      {.name = "sum",
       .summary = "The sum over `axes`; by default, over all.",
       .attributes = over,
       .accepts = arithmetic,
       .build = over_axes<sum>,
       .build_complex = part_by_part,
       .node = {OpId::sum, Form::reduction, attr::Over{}},
       .evaluate = evaluate_sum,
       .gradient = [](P p) { return broadcast(p.upstream, p.x.shape()); }},
      // dot(a, b, c, d…) sums a·b + c·d… in i32. Its operands are i16.
      {.name = "dot", .node = {OpId::dot, Form::reduction, attr::Over{}}, .evaluate = evaluate_dot},
      {.name = "mean",
       .summary = "The mean over `axes`.",
       .attributes = over,
       .accepts = inexact,
       .build = over_axes<mean>,
       .build_complex = part_by_part},
      {.name = "max",
       .summary = "The largest element over `axes`.",
       .attributes = over,
       .accepts = numbers,
       .build = over_axes<max>,
       .node = {OpId::max, Form::reduction, attr::Over{}},
       .evaluate = evaluate_extremum<std::greater<>>,
       .gradient = extremum_gradient},
      {.name = "min",
       .summary = "The smallest element over `axes`.",
       .attributes = over,
       .accepts = numbers,
       .build = over_axes<min>,
       .node = {OpId::min, Form::reduction, attr::Over{}},
       .evaluate = evaluate_extremum<std::less<>>,
       .gradient = extremum_gradient},
      {.name = "sum_squares",
       .summary = "The sum of x² over `axes`.",
       .attributes = over,
       .accepts = arithmetic,
       .build = over_axes<sum_squares>,
       .build_complex = complex_sum_squares},
      {.name = "norm",
       .summary = "√sum(x²) over `axes`, with zero gradient where it is 0.",
       .attributes = over,
       .build = over_axes<norm>},
      {.name = "logsumexp",
       .summary = "log(sum(eˣ)) over `axes`, without overflow.",
       .attributes = over,
       .build = over_axes<logsumexp>},
      {.name = "argmax",
       .summary = "The i64 index along `axis` of the first NaN, else of the first largest element.",
       .attributes = {{"axis", Rule::integer, "-1"}},
       .accepts = numbers,
       .build = build_argmax},
  };
}

}  // namespace ingot::ir
