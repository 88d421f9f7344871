#include "passes/graph/ranges.hpp"

#include <cmath>
#include <limits>

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"

namespace ingot::passes {
namespace {

// Up to here, doubles hold every integer.
constexpr Range exact_integers{-0x1p52, 0x1p52};

Range larger(Range a, Range b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }
Range smaller(Range a, Range b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Range either(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Range sum_of(Range a, Range b) { return {a.low + b.low, a.high + b.high}; }
Range rounded_outwards(Range x) { return {std::floor(x.low), std::ceil(x.high)}; }

Range range_of_table(Value constant) {
  Range range{HUGE_VAL, -HUGE_VAL};
  for (const Number number : constant.as<attr::Constant>().elements) {
    const double value = number.as_double(constant.dtype());
    range = either(range, std::isnan(value) ? range_of(constant.dtype()) : Range{value, value});
  }
  return range;
}

// `visits` bounds the walk, and with it the pass's time.
Range find_range(Value x, int& visits) {
  const Range any = range_of(x.dtype());
  if (const auto number = splat_of(x)) {
    const double value = number->as_double(x.dtype());
    return std::isnan(value) ? any : Range{value, value};
  }
  if (--visits < 0) return any;
  if (x.is(OpId::constant)) return range_of_table(x);
  const auto of = [&](Index operand) { return find_range(x.operand(operand), visits); };
  if (x.form() == Form::view) return of(0);
  if (x.is(OpId::gather)) return of(1);
  if (x.is(OpId::concat)) {
    Range range = of(0);
    for (Index piece = 1; piece < x.arity(); ++piece) range = either(range, of(piece));
    return range;
  }
  if (x.is(OpId::where)) return either(of(1), of(2));
  if (x.is(OpId::relu)) return larger(of(0), {0, 0});
  if (x.is(OpId::maximum)) return larger(of(0), of(1));
  if (x.is(OpId::minimum)) return smaller(of(0), of(1));
  if (x.is(OpId::clamp)) return smaller(larger(of(0), of(1)), of(2));
  if (x.is(OpId::round, OpId::floor, OpId::ceil, OpId::trunc)) return rounded_outwards(of(0));
  if (!is_integer(x.dtype())) return any;

  // What might wrap or saturate can be anything.
  const auto if_it_fits = [&](Range range) {
    return range.is_within(any) && range.is_within(exact_integers) ? range : any;
  };
  if (x.is(OpId::nibbles)) return x.dtype() == DType::u8 ? Range{0, 15} : Range{-8, 7};
  if (x.is(OpId::add)) return if_it_fits(sum_of(of(0), of(1)));
  if (x.is(OpId::mul)) return if_it_fits(of(0) * of(1));
  if (!x.is(OpId::cast)) return any;
  const Range of_nan{0, 0};
  return if_it_fits(is_float(x.operand(0).dtype()) ? either(rounded_outwards(of(0)), of_nan) : of(0));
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

Range range_of(Value x) {
  int visits = 64;
  return find_range(x, visits);
}

}  // namespace ingot::passes
