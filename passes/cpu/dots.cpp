// A sum of 32-bit products becomes a dot product of 16-bit factors, where ranges prove that nothing changes.
#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

constexpr std::size_t most_factors = 4;

Value without_reshape(Value x) { return x.is(OpId::reshape) ? x.operand(0) : x; }

Values factors_of(Value x) {
  Values factors{x};
  for (std::size_t i = 0; i < factors.size() && factors.size() < most_factors;) {
    const Value product = without_reshape(factors[i]);
    if (!product.is(OpId::mul)) {
      ++i;
      continue;
    }
    factors.push_back(reshape(product.operand(1), x.shape()));
    factors[i] = reshape(product.operand(0), x.shape());
  }
  return factors;
}

// The low 16 bits of x. The cast goes as early as it can, so that `prepare` does it for weights.
Value narrowed(Value x) {
  if (x.dtype() == DType::i16) return x;
  if (const auto number = splat_of(x))
    return splat(x.graph(), {DType::i16, x.shape()}, Number::from_integer(number->integer(), DType::i16));
  if (x.is(OpId::cast) && x.dtype() == DType::i32 && is_integer(x.operand(0).dtype()))
    return narrowed(x.operand(0));
  if (x.is(OpId::reshape)) return reshape(narrowed(x.operand(0)), x.shape());
  if (x.is(OpId::broadcast)) return broadcast(narrowed(x.operand(0)), x.shape());
  if (x.is(OpId::gather) && !x.operand(1).is_batched())
    return gather(narrowed(x.operand(1)), x.operand(0), x.axis());
  return cast(x, DType::i16);
}

// The factors that one operand of the dot product takes.
struct Side {
  Values factors{};
  Range range{1, 1};

  // The product of the factors, modulo 2^16.
  [[nodiscard]] Value product() const {
    Value result = narrowed(factors[0]);
    for (std::size_t i = 1; i < factors.size(); ++i) result = result * narrowed(factors[i]);
    return result;
  }
};

std::pair<Side, Side> split(const Values& factors, unsigned first_side) {
  std::pair<Side, Side> sides;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    Side& side = (first_side >> i & 1U) != 0 ? sides.first : sides.second;
    side.factors.push_back(factors[i]);
    side.range = side.range * range_of(factors[i]);
  }
  return sides;
}

// Sums x over the same axes as the node `like` does. Weights are summed before they are broadcast or
// gathered, so that `prepare` can do it.
Value sums_like(Value like, Value x) {
  const auto sums = [&](Value terms) { return sum(cast(terms, DType::i32), like.axes()); };
  const auto has_size = [&](Value y, Value model) {
    return std::ranges::all_of(like.axes(), [&](Index axis) { return y.size(axis) == model.size(axis); });
  };
  if (x.is(OpId::broadcast) && has_size(x.operand(0), x)) return broadcast(sums(x.operand(0)), like.shape());
  if (x.is(OpId::gather) && !contains(like.axes(), x.axis()) && has_size(x.operand(1), x) &&
      x.operand(0).is(OpId::broadcast) && has_size(x.operand(0).operand(0), like)) {
    return gather(sums(x.operand(1)), broadcast(x.operand(0).operand(0), like.shape()), x.axis());
  }
  return sums(x);
}

// How the factors of a sum's terms are shared between the two operands of a dot product.
struct Cut {
  Side a;
  Side b;
  bool is_unsigned = false;  // `a` needs all 16 bits, as a byte's square does
};

std::optional<Cut> cut_of(Value x, const Readers& readers) {
  if (!x.is(OpId::sum) || x.dtype() != DType::i32) return std::nullopt;
  const Value terms = x.operand(0);
  if (!terms.is(OpId::mul) || !readers.single(terms) || kernels::accumulates(x)) return std::nullopt;
  const Range shorts = range_of(DType::i16);
  const Values factors = factors_of(terms);
  for (const bool is_unsigned : {false, true}) {
    for (unsigned choice = 1; choice + 1 < 1U << factors.size(); ++choice) {
      const auto [a, b] = split(factors, choice);
      if (a.range.is_within(is_unsigned ? Range{0, UINT16_MAX} : shorts) && b.range.is_within(shorts))
        return Cut{a, b, is_unsigned};
    }
  }
  return std::nullopt;
}

// The total of `sums`, which run over the same axes of the same shape, in one sweep.
Replacement as_dot(const Values& sums, const Readers& readers) {
  std::vector<Cut> cuts;
  for (const Value x : sums) {
    const std::optional<Cut> cut = cut_of(x, readers);
    if (!cut) return std::nullopt;
    cuts.push_back(*cut);
  }
  Values operands;
  Values corrections;
  for (const Cut& cut : cuts) {
    // a·b = (a − 2^15)·b + 2^15·b
    const Value a = cut.a.product();
    operands.push_back(cut.is_unsigned ? a + INT16_MIN : a);
    operands.push_back(cut.b.product());
    if (cut.is_unsigned) corrections.push_back(sums_like(sums[0], operands.back()) * -INT16_MIN);
  }
  Value total = sums[0].graph().add(OpId::dot, operands, sums[0].type(), attr::Over{sums[0].axes()});
  for (const Value correction : corrections) total = total + correction;
  return total;
}

Replacement one_sum(Value root, const Readers& readers) { return as_dot({root}, readers); }

// Two sums that are added, as the products with the two halves of a concat are, share one sweep.
Replacement two_sums(Value root, const Readers& readers) {
  if (!root.is(OpId::add)) return std::nullopt;
  const Value x = without_reshape(root.operand(0));
  const Value y = without_reshape(root.operand(1));
  if (!x.is(OpId::sum) || !y.is(OpId::sum) || x.shape() != y.shape() ||
      x.operand(0).shape() != y.operand(0).shape() ||
      !std::ranges::all_of(Values{x, y, root.operand(0), root.operand(1)},
                           [&](Value v) { return readers.single(v); })) {
    return std::nullopt;
  }
  const Replacement total = as_dot({x, y}, readers);
  return total ? reshape(*total, root.shape()) : total;
}

int find_dots(Graph& graph) {
  const int pairs = rewrite(graph, {two_sums});
  return pairs > 0 ? pairs : rewrite(graph, {one_sum});
}

}  // namespace

extern const Pass use_dot_products{
    "use-dot-products",
    "An `i32` sum of products becomes a `dot` of `i16` factors. Two that are added become one.", find_dots};

}  // namespace ingot::passes
