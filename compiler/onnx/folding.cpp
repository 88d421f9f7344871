#include "compiler/onnx/folding.hpp"

#include <bit>
#include <cmath>
#include <deque>

#include "compiler/onnx/refusal.hpp"
#include "ingot/tensor_info.hpp"
#include "ir/graph/evaluate.hpp"

namespace ingot::onnx_import {
namespace {

using ir::OpId;
using KnownOperands = std::vector<const Known*>;

// Whether the node gives elements of this operand as they are.
bool only_moves(ir::Value x, std::size_t operand) {
  if (x.is(OpId::where, OpId::checked, OpId::gather, OpId::scatter)) return operand > 0;
  return x.is(OpId::identity, OpId::concat) || x.form() == ir::Form::view;
}

// With `moved`, the evaluator is given places in that list instead of the elements that the node only moves.
Known evaluated(ir::Value x, const KnownOperands& operands, Known* moved) {
  ir::Node node = x.node();
  if (moved != nullptr) node.type.dtype = DType::i64;
  std::deque<ir::Tensor> tensors;
  std::vector<const ir::Tensor*> arguments;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    ir::Tensor& tensor = tensors.emplace_back(ir::Tensor{x.graph().node(node.operands[i]).type});
    const bool by_place = moved != nullptr && only_moves(x, i);
    if (by_place) tensor.type.dtype = DType::i64;
    for (const Scalar& element : *operands[i]) {
      // An element that follows from the dims is replaced afterwards. Meanwhile it is 1, which any op
      // accepts.
      const Scalar given = by_place          ? Scalar::of(std::ssize(*moved))
                           : element.varying ? Scalar::of(1)
                                             : element;
      tensor.elements.push_back(given.as(tensor.type.dtype));
      if (by_place) moved->push_back(element);
    }
    arguments.push_back(&tensor);
  }
  Known result;
  for (const ir::Number number : ir::evaluate(node, arguments, {}).elements)
    result.push_back(moved != nullptr ? moved->at(number.integer()) : Scalar::of(number, x.dtype()));
  return result;
}

std::optional<Fraction> as_fraction(const Scalar& x, DType dtype) {
  if (x.varying || !is_float(dtype)) return x.varying.value_or(Fraction{x.integer});
  for (Index denominator = 1; denominator <= 1024 && std::abs(x.real) < 0x1p24; denominator *= 2) {
    const double scaled = x.real * static_cast<double>(denominator);
    if (scaled == std::trunc(scaled)) return Fraction{static_cast<Index>(scaled), denominator};
  }
  return std::nullopt;
}

// Empty where the dtype would wrap or round some value of the numerator.
std::optional<Scalar> as_element(const Fraction& x, DType dtype) {
  if (ir::is_narrow_float(dtype)) return std::nullopt;
  for (const Index end : {x.numerator.min(), x.numerator.max(), x.denominator}) {
    if (is_float(dtype) ? std::abs(end) > (1 << 24) : Scalar::of(end).as(dtype).integer() != end)
      return std::nullopt;
  }
  if (!x.numerator.is_fixed()) return Scalar{.varying = x};
  if (!is_float(dtype)) return Scalar::of(x.numerator);
  return Scalar::of(static_cast<double>(x.numerator.fixed()) / static_cast<double>(x.denominator), dtype);
}

std::optional<Dim> truncated_quotient(const Dim& a, const Dim& b) {
  if (auto exact = exact_quotient(a, b)) return exact;
  if (a.min() >= 0 && b.min() > 0) return a / b;
  if (a.max() <= 0 && b.min() > 0) return -(-a / b);
  return std::nullopt;
}

// Empty where the comparison holds for some sizes and not for others.
std::optional<bool> holds(OpId comparison, const Dim& excess) {
  const auto holds_at = [&](Index x) {
    if (comparison == OpId::eq || comparison == OpId::ne) return (x == 0) == (comparison == OpId::eq);
    if (comparison == OpId::lt || comparison == OpId::ge) return (x < 0) == (comparison == OpId::lt);
    return (x > 0) == (comparison == OpId::gt);
  };
  const Index low = excess.min();
  const Index high = std::max(excess.max(), low);
  const bool verdict = holds_at(low);
  if (verdict != holds_at(high) || verdict != holds_at(std::clamp<Index>(0, low, high))) return std::nullopt;
  return verdict;
}

std::optional<Fraction> whole(const std::optional<Dim>& size) {
  return size ? std::optional(Fraction{*size}) : std::nullopt;
}

// An op with one operand has it as both a and b.
std::optional<Fraction> on_fractions(ir::Value x, const Fraction& a, const Fraction& b) {
  if (x.is(OpId::floor)) return whole(a.numerator / a.denominator);
  if (x.is(OpId::ceil)) return whole(-(-a.numerator / a.denominator));
  if (x.is(OpId::trunc) || (x.is(OpId::cast) && ir::is_integer(x.dtype())))
    return whole(truncated_quotient(a.numerator, a.denominator));
  // A float holds a fraction exactly only if its denominator is a power of two. The rounding makes no
  // difference to the ops above, but would to those below.
  if (!std::has_single_bit(static_cast<std::uint64_t>(a.denominator * b.denominator))) return std::nullopt;
  const Dim left = a.numerator * b.denominator;
  const Dim right = b.numerator * a.denominator;
  const Index both = a.denominator * b.denominator;
  if (x.is(OpId::eq, OpId::ne, OpId::lt, OpId::le, OpId::gt, OpId::ge, OpId::cast) &&
      x.dtype() == DType::boolean) {
    const auto verdict = x.is(OpId::cast) ? holds(OpId::ne, left) : holds(x.node().op, left - right);
    return verdict ? whole(*verdict ? 1 : 0) : std::nullopt;
  }
  if (x.is(OpId::cast) || (x.is(OpId::abs) && left.min() >= 0)) return a;
  if (x.is(OpId::neg)) return Fraction{-a.numerator, a.denominator};
  if (x.is(OpId::add)) return Fraction{left + right, both};
  if (x.is(OpId::sub)) return Fraction{left - right, both};
  if (x.is(OpId::mul)) return Fraction{a.numerator * b.numerator, both};
  if (x.is(OpId::minimum, OpId::maximum) && (never_exceeds(left, right) || never_exceeds(right, left)))
    return never_exceeds(left, right) == x.is(OpId::minimum) ? a : b;
  if (!x.is(OpId::div, OpId::rem) || right.min() < 1) return std::nullopt;
  if (is_float(x.dtype()) && !exact_quotient(left, right))
    return x.is(OpId::div) && right.is_fixed() ? std::optional(Fraction{left, right.fixed()}) : std::nullopt;
  const auto quotient = truncated_quotient(left, right);
  return quotient && x.is(OpId::rem) ? whole(left - *quotient * right) : whole(quotient);
}

// The elements that do not follow from the dims are in `result` already.
std::optional<Known> with_arithmetic_on_dims(ir::Value x, const KnownOperands& operands, Known result) {
  const DType dtype = x.operand(0).dtype();
  for (std::size_t i = 0; i < result.size(); ++i) {
    const Scalar& first = (*operands.front())[i];
    const Scalar& last = (*operands.back())[i];
    if (!first.varying && !last.varying) continue;
    const auto a = as_fraction(first, dtype);
    const auto b = as_fraction(last, dtype);
    const auto fraction = a && b ? on_fractions(x, *a, *b) : std::nullopt;
    const auto element = fraction ? as_element(*fraction, x.dtype()) : std::nullopt;
    if (!element) return std::nullopt;
    result[i] = *element;
  }
  return result;
}

}  // namespace

const Known* Folder::elements(ir::Value x) {
  for (; next_ <= x.id(); ++next_) {
    try {
      if (auto folded = fold(x.graph()[next_])) known_[next_] = std::move(*folded);
    } catch (const ir::Error&) {
      continue;  // The node stays, and fails if it ever runs.
    }
  }
  const auto found = known_.find(x.id());
  return found == known_.end() ? nullptr : &found->second;
}

std::optional<Known> Folder::fold(ir::Value x) {
  if (x.is(OpId::size)) return Known{Scalar::of(x.as<ir::attr::Size>().size)};
  if (x.is(OpId::argument, OpId::loop) || ir::is_complex(x.dtype()) || !x.node().has_fixed_sizes())
    return std::nullopt;
  const Index size = count(x.shape()).fixed();
  KnownOperands operands;
  bool moves_dims = false;
  bool computes_with_dims = false;
  for (const ir::NodeId id : x.node().operands) {
    const auto found = known_.find(id);
    if (found == known_.end()) return std::nullopt;
    if (follows_from_dims(found->second))
      (only_moves(x, operands.size()) ? moves_dims : computes_with_dims) = true;
    operands.push_back(&found->second);
  }
  // Small weights may use up the allowance, which must not stop a shape or a list of pads from folding.
  if (size > limit::known_elements) return std::nullopt;
  if (size > Index{2} * max_rank) {
    computed_elements_ += size;
    if (computed_elements_ > limit::computed_elements) return std::nullopt;
  }
  Known moved;
  if (!computes_with_dims) return evaluated(x, operands, moves_dims ? &moved : nullptr);
  if (moves_dims || x.form() != ir::Form::elementwise || x.arity() > 2) return std::nullopt;
  return with_arithmetic_on_dims(x, operands, evaluated(x, operands, nullptr));
}

}  // namespace ingot::onnx_import
