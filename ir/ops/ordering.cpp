// Running sums and sorting. Their primitives work along the last axis.
#include <cmath>
#include <numeric>

#include "ir/graph/build.hpp"
#include "ir/ops/call.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Value running_sums(Value x) { return x.graph().add(OpId::cumsum, {x}, x.type()); }

Value build_cumsum(Call& call) {
  const Index axis = call.axis_of(call[0]), last = call[0].rank() - 1;
  return move_axis(running_sums(move_axis(call[0], axis, last)), last, axis);
}

Tensor evaluate_cumsum(const Evaluation& e) {
  return evaluate_cores(e, 1, [&](const Cores& x, std::span<Number> sums) {
    double real = 0;
    std::int64_t integer = 0;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = is_real(e.type.dtype)
                    ? Number::from_real(real += x[0][i].real(), e.type.dtype)
                    : Number::from_integer(integer = scalar::add(integer, x[0][i].integer()), e.type.dtype);
    }
  });
}

// The i32 places along `axis` of its first `count` elements in order.
Value first_in_order(Value x, Index axis, const Dim& count, bool descending) {
  const Index last = x.rank() - 1;
  const Value rows = move_axis(x, axis, last);
  const Type places{DType::i32, with_size(rows.shape(), last, count)};
  return move_axis(x.graph().add(OpId::argsort, {rows}, places, attr::Order{descending}), last, axis);
}

Value order_of(const Call& call) {
  const Index axis = call.axis_of(call[0]);
  return first_in_order(call[0], axis, call[0].size(axis), call.flag("descending"));
}

Value build_top_k(Call& call) {
  const Index axis = call.axis_of(call[0]);
  const Dim k = checked_size(call.dim("k"));
  if (!never_exceeds(k, call[0].size(axis)))
    fail("'k' is {}, which can be more than axis {} has: {}", to_string(k), axis, describe(call[0]));
  const Value places = first_in_order(call[0], axis, k, true);
  call.surroundings.publish({"values", gather(call[0], places, axis)});
  call.surroundings.publish({"indices", cast(places, DType::i64)});
  return {};
}

Tensor evaluate_argsort(const Evaluation& e) {
  const auto is_less = [&](Number a, Number b) {
    if (!is_real(e[0].type.dtype)) return a.integer() < b.integer();
    return a.real() < b.real() || (std::isnan(b.real()) && !std::isnan(a.real()));
  };
  return evaluate_cores(e, 1, [&](const Cores& x, std::span<Number> places) {
    std::vector<Index> order(x[0].size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](Index a, Index b) {
      return e.as<attr::Order>().descending ? is_less(x[0][b], x[0][a]) : is_less(x[0][a], x[0][b]);
    });
    for (std::size_t i = 0; i < places.size(); ++i) places[i] = Number::from_integer(order[i], DType::i32);
  });
}

}  // namespace

std::vector<Op> ordering_ops() {
  const Rule axis{"axis", Rule::integer, "-1"}, descending{"descending", Rule::flag, "false"};
  return {
      {.name = "cumsum",
       .summary = "The running sums along `axis`.",
       .attributes = {axis},
       .accepts = arithmetic,
       .build = build_cumsum,
       .build_complex = part_by_part,
       .node = {OpId::cumsum, Form::routine, {}, 1},
       .evaluate = evaluate_cumsum,
       .is_sound = [](Value x) { return x.arity() == 1 && x.operand(0).type() == x.type(); },
       .gradient = [](P p) { return flip(running_sums(flip(p.upstream, p.x.rank() - 1)), p.x.rank() - 1); }},
      {.name = "sort",
       .summary = "x in order along `axis`. Equal elements keep their order, and NaN is the largest.",
       .attributes = {axis, descending},
       .accepts = numbers,
       .build = [](Call& c) { return gather(c[0], order_of(c), c.axis_of(c[0])); }},
      // The primitive gives the first so many places, in i32.
      {.name = "argsort",
       .summary = "The i64 indices that `sort` takes its elements from.",
       .attributes = {axis, descending},
       .accepts = numbers,
       .build = [](Call& c) { return cast(order_of(c), DType::i64); },
       .node = {OpId::argsort, Form::routine, attr::Order{}, 1},
       .evaluate = evaluate_argsort,
       .is_sound =
           [](Value x) {
             return x.arity() == 1 && x.dtype() == DType::i32 &&
                    never_exceeds(x.size(-1), x.operand(0).size(-1));
           }},
      {.name = "top_k",
       .summary = "`NAME.values` and `NAME.indices`: the first `k` of a descending sort.",
       .attributes = {{"k"}, axis},
       .accepts = numbers,
       .results = {"values", "indices"},
       .build = build_top_k},
  };
}

}  // namespace ingot::ir
