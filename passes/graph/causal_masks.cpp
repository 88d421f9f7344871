#include "passes/graph/causal_masks.hpp"

#include "ir/graph/evaluate.hpp"

namespace ingot::passes {
namespace {

constexpr int deepest = 12;  // more than any exporter takes, and it bounds the search

Layout combined(Layout a, const Layout& b, Index sign) {
  a.offset += b.offset * sign;
  for (std::size_t axis = 0; axis < a.strides.size(); ++axis) a.strides[axis] += b.strides[axis] * sign;
  return a;
}

// Integers that grow evenly along each axis, as the positions in a Layout do. They are too small to wrap.
std::optional<Layout> as_ramp(Value x, int depth) {
  if (depth == 0 || (x.dtype() != DType::i32 && x.dtype() != DType::i64)) return std::nullopt;
  const auto level = [&](const Dim& height) {
    constexpr Index largest = Index{1} << 24;
    return height.min() > -largest && height.max() < largest
               ? std::optional(Layout{height, Strides(x.rank())})
               : std::nullopt;
  };
  if (const auto number = splat_of(x))
    return level(std::clamp<Index>(number->integer(), INT32_MIN, INT32_MAX));
  if (x.is(OpId::size)) return level(x.as<attr::Size>().size);
  if (x.is(OpId::positions))
    return level(count(x.shape())) ? std::optional(Layout::dense(x.shape())) : std::nullopt;
  if (!x.is(OpId::cast, OpId::add, OpId::sub) && x.form() != Form::view) return std::nullopt;
  std::optional<Layout> first = as_ramp(x.operand(0), depth - 1);
  if (!first || x.is(OpId::cast)) return first;
  if (x.form() == Form::view) return layout_of_view(x, *first);
  const std::optional<Layout> second = as_ramp(x.operand(1), depth - 1);
  return second ? std::optional(combined(*first, *second, x.is(OpId::add) ? 1 : -1)) : std::nullopt;
}

std::optional<CausalMask> from_comparison(Value x) {
  const bool is_less = x.is(OpId::lt, OpId::le);
  const std::optional<Layout> low = as_ramp(x.operand(is_less ? 0 : 1), deepest / 2),
                              high = as_ramp(x.operand(is_less ? 1 : 0), deepest / 2);
  if (!low || !high) return std::nullopt;
  // The comparison is true where `room` is at least 0.
  Layout room = combined(*high, *low, -1);
  if (x.is(OpId::lt, OpId::gt)) room.offset += -1;
  for (const Index sign : {1, -1}) {
    Strides wanted(x.rank() - 2);
    wanted.insert(wanted.end(), {sign, -sign});
    if (room.strides == wanted)
      return sign > 0 ? CausalMask{room.offset, 1, 0} : CausalMask{-room.offset - 1, 0, 1};
  }
  return std::nullopt;
}

std::optional<CausalMask> mask_within(Value x, int depth) {
  if (depth == 0 || x.rank() < 2) return std::nullopt;
  if (x.is(OpId::reshape, OpId::broadcast)) {
    const Value inner = x.operand(0);
    const bool keeps_matrix =
        inner.rank() >= 2 && inner.size(-1) == x.size(-1) && inner.size(-2) == x.size(-2);
    return keeps_matrix ? mask_within(inner, depth - 1) : std::nullopt;
  }
  if (x.is(OpId::lt, OpId::le, OpId::gt, OpId::ge)) {
    if (auto found = from_comparison(x)) return found;
  }
  if (x.form() != Form::elementwise || x.is(OpId::checked)) return std::nullopt;

  // An elementwise function of one causal mask and of numbers is a causal mask too. Its two values come from
  // evaluating the function on `seen` and `unseen`.
  std::optional<CausalMask> mask;
  std::vector<Tensor> pairs;
  for (const Value operand : x.operands()) {
    Tensor& pair = pairs.emplace_back(Tensor{{operand.dtype(), {2}}});
    if (const auto number = splat_of(operand)) {
      pair.elements.assign(2, *number);
      continue;
    }
    if (mask) return std::nullopt;
    mask = mask_within(operand, depth - 1);
    if (!mask) return std::nullopt;
    for (const double value : {mask->seen, mask->unseen})
      pair.elements.push_back(Number::from_real(value, operand.dtype()));
  }
  if (!mask) return std::nullopt;
  std::vector<const Tensor*> operands;
  operands.reserve(pairs.size());
  for (const Tensor& pair : pairs) operands.push_back(&pair);
  Node of_pairs = x.node();
  of_pairs.type.shape = {2};
  const Tensor values = evaluate(of_pairs, operands, {});
  return CausalMask{mask->lead, values.as_double(0), values.as_double(1)};
}

}  // namespace

std::optional<CausalMask> causal_mask_of(Value x) {
  std::optional<CausalMask> mask = mask_within(x, deepest);
  return mask && mask->lead.min() >= 0 ? mask : std::nullopt;
}

}  // namespace ingot::passes
