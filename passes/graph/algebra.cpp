// Identities that hold for every input, NaN and infinity included. So x * 0 and x - x stay as they are.
#include <cmath>

#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

struct Scaled {
  Value x;
  double factor;
};

// A float times a splat, in either order.
std::optional<Scaled> as_scaled(Value root) {
  if (!is_real(root.dtype())) return std::nullopt;
  Value x;
  if (match(root, is::neg(x))) return Scaled{x, -1};
  if (Number factor; match(root, is::mul.either_way(x, is::splat(factor)))) return Scaled{x, factor.real()};
  return std::nullopt;
}

// Factors are merged only where that neither overflows nor vanishes.
bool is_safe_factor(double factor) { return std::isnormal(static_cast<float>(factor)); }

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

// The parameter that x repeats, if it is one.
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
  if (root.form() != Form::elementwise) return std::nullopt;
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

// An operand that repeats along an axis which the other lacks gives equal results there, as a Jacobian's
// seeds do.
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

using Terms = std::vector<Scaled>;

Terms terms_of(Value combination, double scale) {
  Terms terms;
  for (Index i = 0; i < combination.arity(); ++i) {
    terms.push_back({combination.operand(i), combination.as<attr::Combination>().weights[i].real() * scale});
  }
  return terms;
}

Replacement combine(const Terms& terms) {
  Values values;
  std::vector<Number> weights;
  for (const auto& [x, factor] : terms) {
    if (!is_safe_factor(factor)) return std::nullopt;
    values.push_back(x);
    weights.push_back(Number::from_real(factor, x.dtype()));
  }
  return linear_combination(values, weights);
}

Replacement flatten_combination(Value root, const Readers& readers) {
  constexpr Index most_terms = 64;
  if (!root.is(OpId::linear_combination) || !is_real(root.dtype())) return std::nullopt;
  Terms terms;
  bool changed = false;
  for (const auto& [x, factor] : terms_of(root, 1)) {
    Terms inner;
    if (const auto scaled = as_scaled(x)) inner = {{scaled->x, scaled->factor * factor}};
    if (x.is(OpId::linear_combination) && x.arity() < most_terms) inner = terms_of(x, factor);
    const bool absorbs = !inner.empty() && readers.single(x);
    if (!absorbs) inner = {{x, factor}};
    changed = changed || absorbs;
    terms.insert(terms.end(), inner.begin(), inner.end());
  }
  return changed ? combine(terms) : std::nullopt;
}

Replacement scale_combination(Value root, const Readers& readers) {
  const auto scaled = as_scaled(root);
  if (!scaled || !scaled->x.is(OpId::linear_combination) || !readers.single(scaled->x)) return std::nullopt;
  return combine(terms_of(scaled->x, scaled->factor));
}

Replacement find_power_error(Value root, const Readers& readers) {
  Value a, b;
  Number power;
  if (!match(root, is::pow(readers.only(is::abs(readers.only(is::sub(a, b)))), is::splat(power))))
    return std::nullopt;
  return power_error(a, b, power.real());
}

Replacement find_affine(Value root, const Readers& readers) {
  Value product, bias;
  if (!match(root, is::add.either_way(readers.only(is::all(product, is::matmul())),
                                      is::all(bias, is::broadcast()))))
    return std::nullopt;
  root.graph().origin = product.node().origin;
  return root.graph().add(OpId::affine, {product.operand(0), product.operand(1), bias}, root.type());
}

}  // namespace

extern const Pass simplify_algebra{
    "simplify-algebra",
    "Applies identities that hold for every input: drops `+ 0` and `· 1`, merges factors and biases, "
    "multiplies out small powers, computes on scalars and multiplies before a broadcast, and pools before "
    "`relu`.",
    &sweep<drop_neutral_operand, merge_factors, subtract_negation, merge_biases, multiply_small_power,
           drop_idle_choice, compute_before_broadcast, contract_before_broadcast, pool_before_relu>};

extern const Pass fold_linear{"fold-linear",
                              "Merges linear combinations, and finds power errors and affine layers.",
                              &sweep<flatten_combination, scale_combination, find_power_error, find_affine>};

}  // namespace ingot::passes
