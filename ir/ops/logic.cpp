#include <functional>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value compare(OpId op, Operand a, Operand b) {
  const Values operands{a.like(b.value()), b.like(a.value())};
  const Shape shape = broadcast_shape(operands);
  const Values spread{broadcast(operands[0], shape), broadcast(operands[1], shape)};
  return spread[0].graph().add(op, spread, {DType::boolean, shape});
}

Value where(Value condition, Operand a, Operand b) {
  return elementwise(OpId::where, {condition, a.like(b.value()), b.like(a.value())});
}

Value checked(Value x, Value ok, std::string_view fault) {
  // Within a branch of an `if`, the check reads the branch's limit. Otherwise a check of outside values would
  // be placed outside too, and could fail though the branch is not taken.
  if (Graph& graph = x.graph(); graph.branch_limit != no_node) ok = ok | (graph[graph.branch_limit] <= 0);
  return elementwise(OpId::checked, {ok, x},
                     attr::Check{fmt::format("node '{}': {}", x.graph().origin->name, fault)});
}

namespace {

Value complex_equal(Call& call) {
  const Value re = equal(real_part(call[0]), real_part(call[1]));
  return re & equal(imaginary_part(call[0]), imaginary_part(call[1]));
}

template <class Compare>
Op comparison(OpId id, std::string_view name, std::string_view summary, std::string_view spelling,
              Value (*build_complex)(Call&) = nullptr) {
  return {.name = name,
          .summary = summary,
          .arguments = {{"a"}, {"b"}},
          .accepts = build_complex == nullptr ? numbers : comparable,
          .build = [](Call& c) { return compare(c.op.node.id, c[0], c[1]); },
          .build_complex = build_complex,
          .node = {id, Form::elementwise},
          .spelling = spelling,
          .on_reals = [](Reals x) -> double { return Compare{}(x[0], x[1]); },
          .on_integers = [](Integers x) -> std::int64_t { return Compare{}(x[0], x[1]); }};
}

Op logic(OpId id, std::string_view name, std::string_view summary, std::vector<Argument> arguments,
         std::string_view spelling, std::int64_t (*on_integers)(Integers)) {
  return {.name = name,
          .summary = summary,
          .arguments = std::move(arguments),
          .accepts = bools,
          .build = pointwise,
          .node = {id, Form::elementwise},
          .spelling = spelling,
          .on_integers = on_integers};
}

}  // namespace

std::vector<Op> logic_ops() {
  return {
      comparison<std::equal_to<>>(OpId::eq, "eq", "a = b.", "{0} == {1}", complex_equal),
      comparison<std::not_equal_to<>>(OpId::ne, "ne", "a ≠ b.", "{0} != {1}",
                                      [](Call& c) { return ~complex_equal(c); }),
      comparison<std::less<>>(OpId::lt, "lt", "a < b.", "{0} < {1}"),
      comparison<std::less_equal<>>(OpId::le, "le", "a ≤ b.", "{0} <= {1}"),
      comparison<std::greater<>>(OpId::gt, "gt", "a > b.", "{0} > {1}"),
      comparison<std::greater_equal<>>(OpId::ge, "ge", "a ≥ b.", "{0} >= {1}"),
      logic(OpId::logical_and, "and", "True where both are.", {{"a"}, {"b"}}, "{0} & {1}",
            [](Integers x) { return x[0] & x[1]; }),
      logic(OpId::logical_or, "or", "True where either is.", {{"a"}, {"b"}}, "{0} | {1}",
            [](Integers x) { return x[0] | x[1]; }),
      logic(OpId::logical_not, "not", "True where x is false.", {{"x"}}, "!{0}",
            [](Integers x) { return 1 - x[0]; }),
      {.name = "where",
       .summary = "a where the condition holds, else b.",
       .arguments = {{"condition", Argument::condition}, {"a"}, {"b"}},
       .accepts = any_kind,
       .build = pointwise,
       .build_complex = part_by_part,
       .node = {OpId::where, Form::elementwise},
       .on_reals = [](Reals x) { return x[0] != 0 ? x[1] : x[2]; },
       .on_integers = [](Integers x) { return x[0] != 0 ? x[1] : x[2]; },
       .gradient =
           [](P p) { return p.operand == 1 ? where(p.x, p.upstream, 0) : where(p.x, 0, p.upstream); }},
      // checked(ok, x) is x, or a run-time error where ok is false.
      {.name = "checked",
       .node = {OpId::checked, Form::elementwise, attr::Check{}},
       .evaluate =
           [](const Evaluation& e) {
             if (contains(e[0].elements, Number{})) throw Error(e.as<attr::Check>().fault);
             return e[1];
           },
       .gradient = [](P p) { return p.upstream; }},
  };
}

}  // namespace ingot::ir
