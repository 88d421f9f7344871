#include "compiler/custom/library.hpp"

#include <cmath>
#include <map>
#include <numbers>

#include "compiler/custom/operators.hpp"
#include "ir/graph/build.hpp"

// Where a function here chooses between two formulas, it gives the unused one a harmless operand, which keeps
// NaN out of the gradient.

namespace ingot::custom {
namespace {

using ir::OpId;
using ir::Value;

Value apply(OpId op, Value x) { return ir::elementwise(op, {x}); }
Value is_nan(Value x) { return compare(OpId::ne, x, x); }
Value is_infinite(Value x) { return equal(abs(x), HUGE_VAL); }
Value is_finite(Value x) { return abs(x) < HUGE_VAL; }

// True for -0 too, and false for any NaN.
Value sign_bit(Value x) { return where(equal(x, 0), 1 / x, x) < 0; }
Value unit_sign(Value x) { return where(sign_bit(x), full_like(x, -1), 1); }

Value round_half_away(Value x) {
  const Value whole = apply(OpId::trunc, x);
  return where(abs(x - whole) >= 0.5, whole + apply(OpId::sign, x), whole);
}

// One Newton step removes the error of rounding the exponent.
Value cube_root(Value x) {
  const Value is_special = equal(x, 0) | is_infinite(x);
  const Value plain = where(is_special, 1, x);
  const Value root = pow(abs(plain), 1.0 / 3) * apply(OpId::sign, plain);
  return where(is_special, x, root + (plain / square(root) - root) / 3);
}

// 1 - erf(x) cancels in the tail, where Laplace's continued fraction takes over. Past 30 it is 0.
Value complementary_erf(Value x) {
  constexpr double tail_start = 1.25;
  const Value in_tail = x > tail_start;
  const Value far = clamp(x, tail_start, 30);
  const Value base = square(far) * 2;
  const int terms = x.dtype() == DType::f32 ? 14 : 64;
  Value fraction = base + (4 * terms + 1);
  for (int k = terms; k > 0; --k) fraction = base + (4 * k - 3) - (2 * k - 1) * (2 * k) / fraction;
  const Value tail = exp(-square(far)) * (far * (2 * std::numbers::inv_sqrtpi) / fraction);
  return where(in_tail, tail, 1 - apply(OpId::erf, x));
}

struct Arguments {
  ir::Values values;
  Scalar type;

  Value operator[](std::size_t i) const { return values[i]; }
  [[nodiscard]] Value less(Value a, Value b) const { return binary_operator("<", type, a, b); }
  // As in <algorithm>, these give the first operand where neither is less, as with a NaN.
  [[nodiscard]] Value min(Value a, Value b) const { return where(less(b, a), b, a); }
  [[nodiscard]] Value max(Value a, Value b) const { return where(less(a, b), b, a); }

  template <class Combine>
  [[nodiscard]] Value fold(Combine combine) const {
    Value total = values[0];
    for (std::size_t i = 1; i < values.size(); ++i) total = combine(total, values[i]);
    return total;
  }
};

using X = const Arguments&;

struct Rule {
  OpId op{};  // the op that does the same, or else:
  Value (*compose)(X) = nullptr;
  bool takes_integers = false;
};

Rule composed(Value (*compose)(X)) { return {.compose = compose}; }
Rule generic(Value (*compose)(X)) { return {.compose = compose, .takes_integers = true}; }

const std::map<std::string_view, Rule>& rules() {
  static const std::map<std::string_view, Rule> table{
      {"abs", {.op = OpId::abs, .takes_integers = true}},
      {"labs", {.op = OpId::abs, .takes_integers = true}},
      {"llabs", {.op = OpId::abs, .takes_integers = true}},
      {"fabs", {OpId::abs}},
      {"sqrt", {OpId::sqrt}},
      {"exp", {OpId::exp}},
      {"exp2", {OpId::exp2}},
      {"expm1", {OpId::expm1}},
      {"log", {OpId::log}},
      {"log2", {OpId::log2}},
      {"log1p", {OpId::log1p}},
      {"pow", {OpId::pow}},
      {"fmod", {OpId::rem}},
      {"sin", {OpId::sin}},
      {"cos", {OpId::cos}},
      {"tan", {OpId::tan}},
      {"sinh", {OpId::sinh}},
      {"cosh", {OpId::cosh}},
      {"tanh", {OpId::tanh}},
      {"asin", {OpId::asin}},
      {"acos", {OpId::acos}},
      {"atan", {OpId::atan}},
      {"atan2", {OpId::atan2}},
      {"asinh", {OpId::asinh}},
      {"acosh", {OpId::acosh}},
      {"atanh", {OpId::atanh}},
      {"erf", {OpId::erf}},
      {"floor", {OpId::floor}},
      {"ceil", {OpId::ceil}},
      {"trunc", {OpId::trunc}},
      {"rint", {OpId::round}},
      {"lrint", {OpId::round}},
      {"llrint", {OpId::round}},
      {"nearbyint", {OpId::round}},
      {"round", composed([](X x) { return round_half_away(x[0]); })},
      {"lround", composed([](X x) { return round_half_away(x[0]); })},
      {"llround", composed([](X x) { return round_half_away(x[0]); })},
      {"log10", composed([](X x) { return log(x[0]) * std::numbers::log10e; })},
      {"cbrt", composed([](X x) { return cube_root(x[0]); })},
      {"erfc", composed([](X x) { return complementary_erf(x[0]); })},
      {"hypot",
       composed([](X x) { return x.fold([](Value a, Value b) { return binary(OpId::hypot, a, b); }); })},
      {"fma", composed([](X x) { return x[0] * x[1] + x[2]; })},
      {"lerp", composed([](X x) { return x[0] * (1 - x[2]) + x[1] * x[2]; })},
      {"fdim", composed([](X x) { return where(x[0] <= x[1], 0, x[0] - x[1]); })},
      {"fmin", composed([](X x) { return where(is_nan(x[0]), x[1], x.min(x[0], x[1])); })},
      {"fmax", composed([](X x) { return where(is_nan(x[0]), x[1], x.max(x[0], x[1])); })},
      {"copysign", composed([](X x) { return abs(x[0]) * unit_sign(x[1]); })},
      {"signbit", composed([](X x) { return sign_bit(x[0]); })},
      {"isnan", composed([](X x) { return is_nan(x[0]); })},
      {"isinf", composed([](X x) { return is_infinite(x[0]); })},
      {"isfinite", composed([](X x) { return is_finite(x[0]); })},
      {"min", generic([](X x) { return x.fold([&](Value a, Value b) { return x.min(a, b); }); })},
      {"max", generic([](X x) { return x.fold([&](Value a, Value b) { return x.max(a, b); }); })},
      {"clamp", generic([](X x) { return x.min(x.max(x[0], x[1]), x[2]); })},
  };
  return table;
}

const Rule* find_rule(std::string_view name) {
  constexpr std::string_view builtin = "__builtin_";
  if (name.starts_with(builtin)) name.remove_prefix(builtin.size());
  if (!rules().contains(name) && name.ends_with('f')) name.remove_suffix(1);
  const auto found = rules().find(name);
  return found == rules().end() ? nullptr : &found->second;
}

}  // namespace

bool is_in_library(std::string_view name) { return find_rule(name) != nullptr; }

Value call_library(const Expression& call, ir::Values arguments) {
  const Rule& rule = *find_rule(call.name);
  // <cmath> works in float where every argument is one, and else in double.
  const bool all_float = std::ranges::all_of(arguments, [](Value x) { return x.dtype() == DType::f32; });
  const Scalar type = rule.takes_integers ? call.type : Scalar{all_float ? DType::f32 : DType::f64};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = convert(arguments[i], call.operands[i].type, type);
  }
  const Value result =
      rule.compose != nullptr ? rule.compose({arguments, type}) : ir::elementwise(rule.op, arguments);
  return cast(result, call.type.dtype);
}

}  // namespace ingot::custom
