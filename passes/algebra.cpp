// Identities that hold for every input, NaN and infinity included. So x * 0 and x - x stay as they are.
#include <cmath>

#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

using ir::Number;

struct Scaled {
  Value x;
  double factor;
};

// A float times a splat, in either order.
std::optional<Scaled> as_scaled(Value root) {
  if (!ir::is_real(root.dtype())) return std::nullopt;
  if (root.is("neg")) return Scaled{root.operand(0), -1};
  if (!root.is("mul")) return std::nullopt;
  for (const Index side : {1, 0}) {
    if (const auto factor = splat_of(root.operand(side)))
      return Scaled{root.operand(1 - side), factor->real()};
  }
  return std::nullopt;
}

// Factors are merged only where that neither overflows nor vanishes.
bool is_safe_factor(double factor) { return std::isnormal(static_cast<float>(factor)); }

Replacement drop_neutral_operand(Value root, const Readers& /*readers*/) {
  const bool adds = root.is("add") || root.is("sub") || root.is("or");
  if (!adds && !root.is("mul") && !root.is("div") && !root.is("and") && !root.is("pow")) return std::nullopt;
  const double neutral = adds ? 0 : 1;
  if (is_splat_of(root.operand(1), neutral)) return root.operand(0);
  const bool commutes = !root.is("sub") && !root.is("div") && !root.is("pow");
  if (commutes && is_splat_of(root.operand(0), neutral)) return root.operand(1);
  return std::nullopt;
}

Replacement merge_factors(Value root, const Readers& readers) {
  const auto outer = as_scaled(root);
  if (!outer || !readers.single(outer->x)) return std::nullopt;
  const auto inner = as_scaled(outer->x);
  if (!inner || !is_safe_factor(inner->factor * outer->factor)) return std::nullopt;
  return inner->x * (inner->factor * outer->factor);
}

Replacement subtract_negation(Value root, const Readers& /*readers*/) {
  if (!root.is("add") || !root.operand(1).is("neg")) return std::nullopt;
  return root.operand(0) - root.operand(1).operand(0);
}

// The parameter that x repeats, if it is one.
Value as_bias(Value x) {
  if (x.is("broadcast")) x = x.operand(0);
  const Value source = x.is("reshape") ? x.operand(0) : x;
  return source.attributes().role == ir::Role::param ? x : Value{};
}

// Recurrent cells add two layers, each with a bias. The sum of those needs no data, so it is computed once.
Replacement merge_biases(Value root, const Readers& readers) {
  if (!root.is("add") || !ir::is_real(root.dtype())) return std::nullopt;
  const auto bias_of = [&](Value layer) {
    return layer.is("add") && readers.single(layer) ? as_bias(layer.operand(1)) : Value{};
  };
  const Value first = bias_of(root.operand(0));
  const Value second = bias_of(root.operand(1));
  if (!first || !second || first.shape() != second.shape()) return std::nullopt;
  return root.operand(0).operand(0) + broadcast(first + second, root.shape()) + root.operand(1).operand(0);
}

Replacement multiply_small_power(Value root, const Readers& /*readers*/) {
  if (!root.is("pow")) return std::nullopt;
  const Value x = root.operand(0);
  if (is_splat_of(root.operand(1), 0)) return full_like(root, 1);
  if (is_splat_of(root.operand(1), 2)) return square(x);
  if (is_splat_of(root.operand(1), 3)) return square(x) * x;
  return std::nullopt;
}

Replacement drop_idle_choice(Value root, const Readers& /*readers*/) {
  const bool passed_check = root.is("checked") && is_splat_of(root.operand(0), 1);
  if (!passed_check && !(root.is("where") && root.operand(1) == root.operand(2))) return std::nullopt;
  return root.operand(1);
}

// Work on scalars is done once, not for each element that they were broadcast to.
Replacement compute_before_broadcast(Value root, const Readers& /*readers*/) {
  if (root.op().form != Form::elementwise) return std::nullopt;
  const auto is_scalar = [](Value x) {
    return x.is("broadcast") && ir::without_units(x.operand(0).shape()).empty();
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

// max(relu(x)) is relu(max(x)), which leaves the activation and its gradient far fewer values.
Replacement pool_before_relu(Value root, const Readers& readers) {
  if (!root.is("max")) return std::nullopt;
  Values path{root};
  do {
    path.push_back(path.back().operand(0));
    if (!readers.single(path.back())) return std::nullopt;
  } while (path.back().op().form == Form::view);
  if (!path.back().is("relu")) return std::nullopt;
  Value x = path.back().operand(0);
  for (auto node = path.rbegin() + 1; node != path.rend(); ++node) x = root.graph().copy(node->node(), {x});
  return with_operands(path.back(), {x}, root.shape());
}

using Terms = std::vector<Scaled>;

Terms terms_of(Value combination, double scale) {
  Terms terms;
  for (Index i = 0; i < combination.arity(); ++i) {
    terms.push_back({combination.operand(i), combination.attributes().numbers[i].real() * scale});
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
  if (!root.is("linear_combination") || !ir::is_real(root.dtype())) return std::nullopt;
  Terms terms;
  bool changed = false;
  for (const auto& [x, factor] : terms_of(root, 1)) {
    Terms inner;
    if (const auto scaled = as_scaled(x)) inner = {{scaled->x, scaled->factor * factor}};
    if (x.is("linear_combination") && x.arity() < most_terms) inner = terms_of(x, factor);
    const bool absorbs = !inner.empty() && readers.single(x);
    if (!absorbs) inner = {{x, factor}};
    changed = changed || absorbs;
    terms.insert(terms.end(), inner.begin(), inner.end());
  }
  return changed ? combine(terms) : std::nullopt;
}

Replacement scale_combination(Value root, const Readers& readers) {
  const auto scaled = as_scaled(root);
  if (!scaled || !scaled->x.is("linear_combination") || !readers.single(scaled->x)) return std::nullopt;
  return combine(terms_of(scaled->x, scaled->factor));
}

Replacement find_power_error(Value root, const Readers& readers) {
  if (!root.is("pow") || !root.operand(0).is("abs") || !readers.single(root.operand(0))) return std::nullopt;
  const Value gap = root.operand(0).operand(0);
  const auto power = splat_of(root.operand(1));
  if (!power || !gap.is("sub") || !readers.single(gap)) return std::nullopt;
  return power_error(gap.operand(0), gap.operand(1), power->real());
}

Replacement find_affine(Value root, const Readers& readers) {
  if (!root.is("add")) return std::nullopt;
  for (const Index side : {0, 1}) {
    const Value product = root.operand(side);
    const Value bias = root.operand(1 - side);
    if (!product.is("matmul") || !readers.single(product) || !bias.is("broadcast")) continue;
    root.graph().origin = product.node().origin;
    return root.graph().add("affine", {product.operand(0), product.operand(1), bias}, root.type());
  }
  return std::nullopt;
}

}  // namespace

int simplify_algebra(Graph& graph) {
  return rewrite(graph, {drop_neutral_operand, merge_factors, subtract_negation, merge_biases,
                         multiply_small_power, drop_idle_choice, compute_before_broadcast, pool_before_relu});
}

int fold_linear(Graph& graph) {
  return rewrite(graph, {flatten_combination, scale_combination, find_power_error, find_affine});
}

}  // namespace ingot::passes
