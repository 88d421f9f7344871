#include "passes/graph/ranges.hpp"

#include <cmath>
#include <limits>

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"

namespace ingot::passes {
namespace {

// Bounds each walk through the graph, and so the time that a pass takes.
constexpr int most_visits = 64;

Range larger(Range a, Range b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }
Range smaller(Range a, Range b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Range either(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Range sum_of(Range a, Range b) { return {a.low + b.low, a.high + b.high}; }
Range negated(Range x) { return {-x.high, -x.low}; }
Range magnitude(Range x) { return {std::max({x.low, -x.high, 0.0}), std::max(-x.low, x.high)}; }
Range rounded_outwards(Range x) { return {std::floor(x.low), std::ceil(x.high)}; }

// Doubles do not hold every integer beyond 2^52, so a bound out there may have been rounded inwards.
Range with_margin(Range x) {
  const auto margin = [](double bound) { return std::abs(bound) > 0x1p52 ? std::abs(bound) * 0x1p-50 : 0; };
  return {x.low - margin(x.low), x.high + margin(x.high)};
}

Range range_of_table(Value constant) {
  Range range{HUGE_VAL, -HUGE_VAL};
  for (const Number number : constant.as<attr::Constant>().elements) {
    const double value = number.as_double(constant.dtype());
    range = either(range, std::isnan(value) ? range_of(constant.dtype()) : Range{value, value});
  }
  return range;
}

class RangeFinder {
 public:
  explicit RangeFinder(Assumption assumed) : assumed_(assumed) {}

  // An integer result that might wrap or saturate gets the whole range of its dtype.
  Range of(Value x) {
    const Range any = range_of(x.dtype());
    const std::optional<Range> found = x == assumed_.value ? assumed_.range : find(x);
    if (!found || !is_integer(x.dtype())) return found.value_or(any);
    return with_margin(*found).is_within(any) ? with_margin(*found) : any;
  }

 private:
  std::optional<Range> find(Value x) {
    if (const auto number = splat_of(x)) {
      const double value = number->as_double(x.dtype());
      return std::isnan(value) ? std::nullopt : std::optional(Range{value, value});
    }
    if (--visits_ < 0) return std::nullopt;
    if (x.is(OpId::constant)) return range_of_table(x);
    const auto at = [&](Index operand) { return of(x.operand(operand)); };
    if (x.form() == Form::view) return at(0);
    if (x.is(OpId::gather)) return at(1);
    if (x.is(OpId::concat)) {
      Range range = at(0);
      for (Index piece = 1; piece < x.arity(); ++piece) range = either(range, at(piece));
      return range;
    }
    if (x.is(OpId::where)) return either(at(1), at(2));
    if (x.is(OpId::relu)) return larger(at(0), {0, 0});
    if (x.is(OpId::maximum)) return larger(at(0), at(1));
    if (x.is(OpId::minimum)) return smaller(at(0), at(1));
    if (x.is(OpId::clamp)) return smaller(larger(at(0), at(1)), at(2));
    if (x.is(OpId::round, OpId::floor, OpId::ceil, OpId::trunc)) return rounded_outwards(at(0));
    return is_integer(x.dtype()) ? find_exact(x) : std::nullopt;
  }

  // The range of an integer op's result, as if it could not wrap.
  std::optional<Range> find_exact(Value x) {
    const auto at = [&](Index operand) { return of(x.operand(operand)); };
    if (x.is(OpId::nibbles)) return x.dtype() == DType::u8 ? Range{0, 15} : Range{-8, 7};
    if (x.is(OpId::add)) return sum_of(at(0), at(1));
    if (x.is(OpId::sub)) return sum_of(at(0), negated(at(1)));
    if (x.is(OpId::neg)) return negated(at(0));
    if (x.is(OpId::abs)) return magnitude(at(0));
    if (x.is(OpId::mul) && x.operand(0) != x.operand(1)) return at(0) * at(1);
    if (x.is(OpId::mul)) {
      const Range size = magnitude(at(0));
      return size * size;
    }
    if (x.is(OpId::cast, OpId::narrow)) {
      const Range of_nan{0, 0};
      return is_float(x.operand(0).dtype()) ? either(rounded_outwards(at(0)), of_nan) : at(0);
    }
    const std::optional<Number> by =
        x.is(OpId::div, OpId::shift_right) ? splat_of(x.operand(1)) : std::nullopt;
    if (!by || by->integer() <= 0) return std::nullopt;
    const int bits = 8 * static_cast<int>(element_bytes(x.dtype()));
    const double divisor = x.is(OpId::div) ? by->as_double(x.dtype()) : std::exp2(by->integer() % bits);
    const Range dividend = at(0);
    const auto quotient = [&](double bound) {
      return x.is(OpId::div) ? std::trunc(bound / divisor) : std::floor(bound / divisor);
    };
    return Range{quotient(dividend.low), quotient(dividend.high)};
  }

  Assumption assumed_;
  int visits_ = most_visits;
};

bool reaches_clamp(Value x, int& visits) {
  if (x.is(OpId::clamp, OpId::relu, OpId::maximum, OpId::minimum)) return true;
  const bool passes_on = x.form() == Form::view || x.is(OpId::concat, OpId::cast, OpId::narrow, OpId::round,
                                                        OpId::floor, OpId::mul, OpId::div, OpId::shift_right);
  return passes_on && --visits >= 0 &&
         std::ranges::any_of(x.operands(), [&](Value operand) { return reaches_clamp(operand, visits); });
}

}  // namespace

Range operator*(Range a, Range b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Range range_of(DType dtype) {
  if (is_float(dtype)) return {-HUGE_VAL, HUGE_VAL};
  return with_element_type(dtype, [](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return Range{scalar::cast<double>(Limits::lowest()), scalar::cast<double>(Limits::max())};
  });
}

Range range_of(Value x, Assumption assumed) { return RangeFinder(assumed).of(x); }

bool is_clamped(Value x) {
  int visits = most_visits;
  return reaches_clamp(x, visits);
}

}  // namespace ingot::passes
