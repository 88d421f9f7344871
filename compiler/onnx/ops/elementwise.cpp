// Arithmetic, logic, casts and activations.
#include <cmath>
#include <limits>

#include "compiler/onnx/logarithms.hpp"
#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/roots.hpp"

namespace ingot::onnx_import {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Operator unary(std::string_view name, std::string_view op) {
  return {name, 1, "", [op](const Operation& o) { return map(op, {o.input(0)}); }};
}

Operator binary(std::string_view name, std::string_view op) {
  return {name, 2, "", [op](const Operation& o) { return map(op, {o.input(0), o.input(1)}); }};
}

Value combine(std::string_view op, const Values& operands) {
  Value result = operands.front();
  for (const Value& x : std::span(operands).subspan(1)) result = map(op, {result, x});
  return result;
}

Operator variadic(std::string_view name, std::string_view op) {
  return {name, any_number, "", [op](const Operation& o) { return combine(op, o.inputs()); }};
}

Value clip(const Operation& o) {
  const Value x = o.input(0);
  const auto bound = [&](std::string_view name, std::size_t position) -> std::optional<Value> {
    if (o.has_input(position)) return o.input(position);
    if (o.has(name)) return number(o.attribute<double>(name), x);
    return std::nullopt;
  };
  const auto low = bound("min", 1);
  const auto high = bound("max", 2);
  if (low && high) return map("clamp", {x, *low, *high});
  if (low) return map("maximum", {x, *low});
  return high ? map("minimum", {x, *high}) : x;
}

Value power(const Operation& o) {
  const Value x = o.input(0);
  const Value y = o.input(1);
  if (const auto exponent = y.literal(); exponent && y.rank() <= x.rank()) {
    if (exponent->real == 2) return is_float(x.dtype()) ? map("square", {x}) : x * x;
    if (const auto norm = root_of_norm(x, exponent->real)) return *norm;
  }
  const DType working = is_float(x.dtype()) && y.dtype() != DType::f64 ? x.dtype() : DType::f64;
  return cast(map("pow", {cast(x, working), cast(y, working)}), x.dtype());
}

// Mod of sizes that follow from the dims. The general formula tests signs, which the import cannot fold for
// such sizes, but a Dim's division already rounds down as Mod needs.
std::optional<Value> modulo_of_sizes(const Value& x, const Value& divisor) {
  const auto by = divisor.literal();
  const Known* sizes = x.node->known;
  if (sizes == nullptr || x.node->varies || !follows_from_dims(*sizes) || x.dtype() != DType::i64 || !by ||
      by->integer < 1 || divisor.rank() > x.rank())
    return std::nullopt;
  Shape rests;
  for (const Scalar& size : *sizes)
    rests.push_back(size.as_size() - size.as_size() / by->integer * by->integer);
  return reshape(sizes_as_value(x.draft(), rests), x.shape());
}

Value modulo(const Operation& o) {
  const Value divisor = o.input(1);
  Value rest = map("rem", {o.input(0), divisor});
  if (o.flag("fmod")) return rest;
  if (const auto sizes = modulo_of_sizes(o.input(0), divisor)) return *sizes;
  const Value signs_differ = map("ne", {rest < 0, divisor < 0});
  return where(map("and", {signs_differ, map("ne", {rest, number(0, rest)})}), rest + divisor, rest);
}

Value is_infinite(const Operation& o) {
  const Value x = o.input(0);
  const auto equals = [&](std::string_view flag, double value) {
    return map("eq", {x, number(o.flag(flag, true) ? value : std::nan(""), x)});
  };
  return map("or", {equals("detect_negative", -infinity), equals("detect_positive", infinity)});
}

// The exponential sees no positive number, whose overflow would turn the gradient into NaN.
Value elu(const Value& x, double alpha, double width = 1) {
  const Value is_positive = x > 0;
  const Value negative = where(is_positive, number(0, x), x);
  return where(is_positive, x, alpha * map("expm1", {width == 1 ? negative : negative / width}));
}

Value hard_sigmoid(const Value& x, double alpha, double beta) { return map("crelu", {x * alpha + beta}); }

Value shrink(const Operation& o) {
  const Value x = o.input(0);
  const double bias = o.real("bias", 0);
  const double threshold = o.real("lambd", 0.5);
  return where(x < -threshold, x + bias, where(x > threshold, x - bias, number(0, x)));
}

Values dropout(const Operation& o) {
  if (o.has_input(2) && o.constant_scalar(2).integer != 0 &&
      (!o.has_input(1) || o.constant_scalar(1).real != 0)) {
    refuse("training mode is not supported; export the model after calling eval()");
  }
  const Value x = o.input(0);
  return {x, full(o.draft, x.shape(), Scalar::of(1), o.opset < 10 ? x.dtype() : DType::boolean)};
}

}  // namespace

Operators elementwise_operators() {
  using O = const Operation&;
  return {
      unary("Abs", "abs"),
      unary("Acos", "acos"),
      unary("Acosh", "acosh"),
      unary("Asin", "asin"),
      unary("Asinh", "asinh"),
      unary("Atan", "atan"),
      unary("Atanh", "atanh"),
      unary("Ceil", "ceil"),
      unary("Cos", "cos"),
      unary("Cosh", "cosh"),
      unary("Erf", "erf"),
      unary("Exp", "exp"),
      unary("Floor", "floor"),
      unary("Neg", "neg"),
      unary("Not", "not"),
      unary("Reciprocal", "reciprocal"),
      unary("Relu", "relu"),
      unary("Round", "round"),
      unary("Sigmoid", "sigmoid"),
      unary("Sign", "sign"),
      unary("Sin", "sin"),
      unary("Sinh", "sinh"),
      unary("Softplus", "softplus"),
      unary("Tan", "tan"),
      unary("Tanh", "tanh"),
      binary("Add", "add"),
      binary("And", "and"),
      binary("BitwiseAnd", "bit_and"),
      binary("BitwiseOr", "bit_or"),
      binary("BitwiseXor", "bit_xor"),
      binary("Div", "div"),
      binary("Equal", "eq"),
      binary("Greater", "gt"),
      binary("GreaterOrEqual", "ge"),
      binary("Less", "lt"),
      binary("LessOrEqual", "le"),
      binary("Mul", "mul"),
      binary("Or", "or"),
      binary("Sub", "sub"),
      binary("Xor", "ne"),
      variadic("Max", "maximum"),
      variadic("Min", "minimum"),
      variadic("Sum", "add"),
      {"Mean", any_number, "",
       [](O o) { return combine("add", o.inputs()) / static_cast<double>(o.operands.size()); }},
      {"Log", 1, "", [](O o) { return logarithm(o.input(0)); }},
      {"Sqrt", 1, "", [](O o) { return square_root(o.input(0)); }},
      {"Pow", 2, "", power},
      {"Mod", 2, "fmod", modulo},
      {"Clip", 3, "min max", clip},
      {"Where", 3, "", [](O o) { return where(o.input(0), o.input(1), o.input(2)); }},
      {"IsNaN", 1, "",
       [](O o) {
         return map("ne", {o.input(0), o.input(0)});
       }},
      {"IsInf", 1, "detect_negative detect_positive", is_infinite},
      {"BitwiseNot", 1, "",
       [](O o) {
         return map("bit_xor", {o.input(0), number(o.input(0).dtype() == DType::u8 ? 255 : -1, o.input(0))});
       }},
      {"BitShift", 2, "direction",
       [](O o) {
         const bool is_left = o.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
         return map(is_left ? "shift_left" : "shift_right", {o.input(0), o.input(1)});
       }},
      {"Identity", 1, "", [](O o) { return o.stored(0); }},
      {"Dropout", 3, "ratio seed", dropout, 7},
      // `saturate` and `round_mode` concern only 8-bit floats.
      {"Cast", 1, "to saturate round_mode",
       [](O o) { return cast(o.stored(0), dtype_from_onnx(o.integer("to"))); }},
      {"CastLike", 2, "saturate round_mode", [](O o) { return cast(o.stored(0), o.stored(1).dtype()); }},

      {"Celu", 1, "alpha", [](O o) { return elu(o.input(0), o.real("alpha", 1), o.real("alpha", 1)); }},
      {"Elu", 1, "alpha", [](O o) { return elu(o.input(0), o.real("alpha", 1)); }},
      {"Selu", 1, "alpha gamma",
       [](O o) {
         return elu(o.input(0), o.real("alpha", 1.67326319217681885)) * o.real("gamma", 1.05070102214813232);
       },
       6},
      {"Gelu", 1, "approximate",
       [](O o) {
         return map(o.choice("approximate", {"none", "tanh"}) == "none" ? "gelu" : "gelu_tanh", {o.input(0)});
       }},
      {"HardSigmoid", 1, "alpha beta",
       [](O o) { return hard_sigmoid(o.input(0), o.real("alpha", 0.2), o.real("beta", 0.5)); }},
      {"HardSwish", 1, "", [](O o) { return o.input(0) * hard_sigmoid(o.input(0), 1.0 / 6, 0.5); }},
      {"LeakyRelu", 1, "alpha",
       [](O o) {
         return map("leaky_relu", {o.input(0)}, {{"slope", Setting::real(o.real("alpha", 0.01))}});
       }},
      {"Mish", 1, "", [](O o) { return o.input(0) * map("tanh", {map("softplus", {o.input(0)})}); }},
      {"PRelu", 2, "", [](O o) { return where(o.input(0) > 0, o.input(0), o.input(0) * o.input(1)); }, 7},
      {"Shrink", 1, "bias lambd", shrink},
      {"Softsign", 1, "", [](O o) { return o.input(0) / (1 + map("abs", {o.input(0)})); }},
      {"Swish", 1, "alpha",
       [](O o) { return o.input(0) * map("sigmoid", {o.input(0) * o.real("alpha", 1)}); }},
      {"ThresholdedRelu", 1, "alpha",
       [](O o) { return where(o.input(0) > o.real("alpha", 1), o.input(0), number(0, o.input(0))); }},
  };
}

}  // namespace ingot::onnx_import
