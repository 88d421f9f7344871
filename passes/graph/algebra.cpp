// Identities that hold for every input, NaN and infinity included. So x * 0 and x - x stay as they are.
#include "passes/graph/factors.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

Replacement drop_neutral_operand(Value root) {
  Value x;
  const bool is_neutral = match(root, is::add.either_way(x, 0)) || match(root, is::sub(x, 0)) ||
                          match(root, is::mul.either_way(x, 1)) || match(root, is::div(x, 1)) ||
                          match(root, is::pow(x, 1)) || match(root, is::logical_or.either_way(x, 0)) ||
                          match(root, is::logical_and.either_way(x, 1));
  return is_neutral ? x : Replacement();
}

Replacement merge_factors(Value root, const Readers& readers) {
  const auto outer = as_scaled(root);
  if (!outer || !readers.single(outer->x)) return std::nullopt;
  const auto inner = as_scaled(outer->x);
  if (!inner || !is_safe_factor(inner->factor * outer->factor)) return std::nullopt;
  return inner->x * (inner->factor * outer->factor);
}

Replacement subtract_negation(Value root) {
  if (Value a, b; match(root, is::add(a, is::neg(b)))) return a - b;
  return std::nullopt;
}

// x without its broadcast, if that is a parameter or a reshaped one.
Value as_bias(Value x) {
  if (x.is(OpId::broadcast)) x = x.operand(0);
  const Value source = x.is(OpId::reshape) ? x.operand(0) : x;
  return source.is_argument(Role::param) ? x : Value{};
}

// Recurrent cells add two layers, each with a bias. The sum of those needs no data, so it is computed once.
Replacement merge_biases(Value root, const Readers& readers) {
  Value a, b, first, second;
  if (!match(root, is::add(readers.only(is::add(a, first)), readers.only(is::add(b, second)))))
    return std::nullopt;
  first = as_bias(first);
  second = as_bias(second);
  if (!is_real(root.dtype()) || !first || !second || first.shape() != second.shape()) return std::nullopt;
  return a + broadcast(first + second, root.shape()) + b;
}

Replacement multiply_small_power(Value root) {
  Value x;
  if (match(root, is::pow(x, 0))) return full_like(root, 1);
  if (match(root, is::pow(x, 2))) return square(x);
  if (match(root, is::pow(x, 3))) return square(x) * x;
  return std::nullopt;
}

Replacement drop_idle_choice(Value root) {
  if (Value a, b; match(root, is::checked(1, a)) || (match(root, is::where(is::any, a, b)) && a == b))
    return a;
  return std::nullopt;
}

// Work on scalars is done once, not for each element that they were broadcast to.
Replacement compute_before_broadcast(Value root) {
  if (root.form() != Form::elementwise || !has_operand(root, OpId::broadcast)) return std::nullopt;
  // A check of no elements passes, whatever the scalar is.
  if (root.is(OpId::checked) && count(root.shape()).min() <= 0) return std::nullopt;
  const auto is_scalar = [](Value x) {
    return x.is(OpId::broadcast) && without_units(x.operand(0).shape()).empty();
  };
  const Values operands = root.operands();
  if (std::ranges::none_of(operands, is_scalar)) return std::nullopt;
  if (!std::ranges::all_of(operands, [&](Value x) { return is_scalar(x) || splat_of(x); }))
    return std::nullopt;
  Values scalars;
  for (const Value x : operands) {
    const auto number = splat_of(x);
    scalars.push_back(number ? splat(x.graph(), {x.dtype()}, *number) : reshape(x.operand(0), {}));
  }
  return broadcast(with_operands(root, scalars, {}), root.shape());
}

// If an operand is broadcast along an axis that the other operand lacks, the results repeat along it too, so
// they are computed once. A Jacobian's seeds give such products.
Replacement contract_before_broadcast(Value root) {
  for (Index side = 0; root.is(OpId::contract) && side < 2; ++side) {
    const Value spread = root.operand(side), other = root.operand(1 - side);
    if (!spread.is(OpId::broadcast)) continue;
    Shape shape = spread.shape();
    for (Index axis = 0; axis < root.rank(); ++axis) {
      if (other.size(axis) == 1 && !contains(root.axes(), axis)) shape[axis] = spread.operand(0).size(axis);
    }
    if (shape == spread.shape()) continue;
    const Value once = broadcast(spread.operand(0), shape);
    return broadcast(contract(side == 0 ? once : other, side == 0 ? other : once, root.axes(), root.dtype()),
                     root.shape());
  }
  return std::nullopt;
}

// max(relu(x)) is relu(max(x)), which leaves the activation and its gradient far fewer values.
Replacement pool_before_relu(Value root, const Readers& readers) {
  if (!root.is(OpId::max)) return std::nullopt;
  // The maximum of nothing is the lowest number, which no activation may raise.
  if (std::ranges::any_of(root.axes(), [&](Index axis) { return root.operand(0).size(axis).min() == 0; }))
    return std::nullopt;
  Values path{root};
  do {
    path.push_back(path.back().operand(0));
    if (!readers.single(path.back())) return std::nullopt;
  } while (path.back().form() == Form::view);
  if (!path.back().is(OpId::relu)) return std::nullopt;
  Value x = path.back().operand(0);
  for (auto node = path.rbegin() + 1; node != path.rend(); ++node) x = root.graph().copy(node->node(), {x});
  return with_operands(path.back(), {x}, root.shape());
}

}  // namespace

extern const Pass simplify_algebra{
    "simplify-algebra",
    "Applies identities that hold for every input: drops `+ 0` and `· 1`, merges factors and biases, "
    "multiplies out small powers, computes on scalars and multiplies before a broadcast, and pools before "
    "`relu`.",
    &sweep<drop_neutral_operand, merge_factors, subtract_negation, merge_biases, multiply_small_power,
           drop_idle_choice, compute_before_broadcast, contract_before_broadcast, pool_before_relu>};

}  // namespace ingot::passes
