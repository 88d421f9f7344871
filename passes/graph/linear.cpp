// Gathers sums and constant factors into composites: linear combinations, power errors and affine layers.
#include "passes/graph/factors.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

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

extern const Pass fold_linear{"fold-linear",
                              "Merges linear combinations, and finds power errors and affine layers.",
                              &sweep<flatten_combination, scale_combination, find_power_error, find_affine>};

}  // namespace ingot::passes
