// Integer arithmetic in fewer instructions and narrower lanes, where ranges prove that no result changes.
#include <bit>

#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// The integers that x casts to other integers, if it does so without changing any.
Value before_harmless_cast(Value x) {
  const bool casts =
      x.is(OpId::cast, OpId::narrow) && is_integer(x.dtype()) && is_integer(x.operand(0).dtype());
  return casts && range_of(x.operand(0)).is_within(range_of(x.dtype())) ? x.operand(0) : Value{};
}

// A quotient rounds towards zero and a shift downwards, which only differ for a negative dividend.
Replacement shift_instead_of_dividing(Value root) {
  if (!root.is(OpId::div, OpId::rem) || !is_integer(root.dtype())) return std::nullopt;
  const std::optional<Number> divisor = splat_of(root.operand(1));
  if (!divisor || divisor->integer() < 2 || divisor->integer() > INT32_MAX) return std::nullopt;
  const auto bits = static_cast<std::uint32_t>(divisor->integer());
  if (!std::has_single_bit(bits) || range_of(root.operand(0)).low < 0) return std::nullopt;
  return root.is(OpId::div) ? binary(OpId::shift_right, root.operand(0), std::countr_zero(bits))
                            : binary(OpId::bit_and, root.operand(0), bits - 1);
}

// An op on widened operands runs before the widening, in the narrowest lanes that hold it all.
Replacement compute_before_widening(Value root) {
  if (!is_integer(root.dtype()) || !root.is(OpId::add, OpId::sub, OpId::mul, OpId::div, OpId::shift_right,
                                            OpId::minimum, OpId::maximum, OpId::clamp, OpId::relu))
    return std::nullopt;
  for (const DType lanes : {DType::i16, DType::i32}) {
    const auto is_narrow = [&](Value x) {
      if (splat_of(x)) return range_of(x).is_within(range_of(lanes));
      const Value source = before_harmless_cast(x);
      return source && size_of(source.dtype()) <= size_of(lanes);
    };
    const Range counts{0, 8.0 * static_cast<double>(size_of(lanes)) - 1};
    if (size_of(lanes) >= size_of(root.dtype()) || !std::ranges::all_of(root.operands(), is_narrow) ||
        !range_of(root).is_within(range_of(lanes)) ||
        (root.is(OpId::shift_right) && !range_of(root.operand(1)).is_within(counts)))
      continue;
    const auto narrowed = [&](Value x) {
      const std::optional<Number> number = splat_of(x);
      return number ? splat(x.graph(), {lanes, x.shape()}, Number::from_integer(number->integer(), lanes))
                    : cast(x.operand(0), lanes);
    };
    Values operands;
    for (const Value x : root.operands())
      operands.push_back(!operands.empty() && x == root.operand(0) ? operands[0] : narrowed(x));
    return cast(elementwise(root.node().op, operands), root.dtype());
  }
  return std::nullopt;
}

// Few instruction sets have 64-bit arithmetic, which a graph often asks for only so that a square cannot wrap
// before it is clamped. If all large inputs give the same result, clamping the input makes 32 bits enough.
Replacement clamp_before_widening(Value root, const Readers& readers) {
  if (root.dtype() != DType::i64 || !root.is(OpId::minimum, OpId::clamp)) return std::nullopt;
  Values steps;
  Value wide = root;
  for (; wide.form() == Form::elementwise && !wide.is(OpId::cast); wide = wide.operand(0)) {
    const auto is_other = [&](Value x) { return x != wide.operand(0) && !splat_of(x); };
    if (std::ranges::any_of(wide.operands(), is_other) || (wide != root && !readers.single(wide)))
      return std::nullopt;
    steps.push_back(wide);
  }
  const Value input = before_harmless_cast(wide);
  constexpr double root_of_largest = 46340;
  if (!input || input.dtype() != DType::i32 || range_of(input).is_within({-root_of_largest, root_of_largest}))
    return std::nullopt;
  for (const Range large : {Range{INT32_MIN, -root_of_largest}, Range{root_of_largest, INT32_MAX}}) {
    if (const Range result = range_of(root, {input, large}); result.low != result.high) return std::nullopt;
  }
  Value x = cast(clamp(input, -root_of_largest, root_of_largest), DType::i64);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    Values operands = step->operands();
    std::ranges::replace(operands, step->operand(0), x);
    x = with_operands(*step, operands, root.shape());
  }
  return x;
}

Replacement merge_casts(Value root) {
  const Value source = root.is(OpId::cast, OpId::narrow) ? before_harmless_cast(root.operand(0)) : Value{};
  const bool saves_work =
      source && (is_integer(root.dtype()) || size_of(source.dtype()) <= size_of(DType::i32));
  return saves_work ? cast(source, root.dtype()) : Replacement();
}

Replacement narrow_without_masking(Value root) {
  const Value source = root.is(OpId::cast) ? before_harmless_cast(root) : Value{};
  if (!source || size_of(source.dtype()) <= size_of(root.dtype())) return std::nullopt;
  return root.graph().add(OpId::narrow, {source}, root.type());
}

}  // namespace

extern const Pass use_ranges{
    "use-ranges",
    "Where ranges prove that no integer changes: shifts instead of dividing, computes "
    "in narrower lanes, merges casts, and packs without masking.",
    &sweep<shift_instead_of_dividing, compute_before_widening, clamp_before_widening, merge_casts,
           narrow_without_masking>};

}  // namespace ingot::passes
