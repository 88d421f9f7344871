#include <cmath>
#include <numbers>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(dtype)) {
    const Value re = cast(real_part(x), part_of(dtype));
    return make_complex(re, cast(imaginary_part(x), part_of(dtype)));
  }
  if (is_complex(x.dtype())) {
    const Value re = cast(real_part(x), dtype);
    return dtype == DType::boolean ? re | cast(imaginary_part(x), dtype) : re;
  }
  return x.graph().add(OpId::cast, {x}, {dtype, x.shape()});
}

Value nibbles(Value x) {
  if (!is_byte(x.dtype()) || x.rank() == 0)
    fail("nibbles needs u8 or i8 of at least rank 1, but {}", describe(x));
  return x.graph().add(OpId::nibbles, {x}, {x.dtype(), with_size(x.shape(), x.rank() - 1, x.size(-1) * 2)});
}

namespace {

using std::numbers::ln2;

// A function of floats from the runtime's library, which has the op's own name there.
Op function(OpId id, std::string_view name, std::string_view summary, double (*on_reals)(Reals),
            Value (*gradient)(P), Value (*build_complex)(Call&) = nullptr) {
  return {.name = name,
          .summary = summary,
          .accepts = build_complex == nullptr ? reals : inexact,
          .build = pointwise,
          .build_complex = build_complex,
          .node = {id, Form::elementwise},
          .costly = true,
          .on_reals = on_reals,
          .gradient = gradient};
}

Op rounding(OpId id, std::string_view name, std::string_view summary, double (*on_reals)(Reals)) {
  return {.name = name,
          .summary = summary,
          .accepts = numbers,
          .build = [](Call& c) { return is_integer(c[0].dtype()) ? c[0] : pointwise(c); },
          .node = {id, Form::elementwise},
          .on_reals = on_reals};
}

// As in PyTorch, the gradient of a narrow float is rounded to that dtype.
Value cast_gradient(P p) {
  return cast(cast(cast(p.upstream, p.result.dtype()), p.x.dtype()), widened(p.x.dtype()));
}

Value expand_nibbles(Value root) {
  const Value bytes = unsqueeze(root.operand(0), root.rank());
  const Value low = binary(OpId::shift_right, binary(OpId::shift_left, bytes, 4), 4);
  return reshape(concat({low, binary(OpId::shift_right, bytes, 4)}, root.rank()), root.shape());
}

}  // namespace

std::vector<Op> unary_ops() {
  return {
      {.name = "identity",
       .summary = "x.",
       .accepts = any_kind,
       .build = pointwise,
       .build_complex = part_by_part,
       .node = {OpId::identity, Form::elementwise},
       .spelling = "{0}",
       .on_reals = [](Reals x) { return x[0]; },
       .on_integers = [](Integers x) { return x[0]; },
       .expand = [](Value root) { return root.operand(0); },
       .gradient = [](P p) { return p.upstream; }},
      {.name = "neg",
       .summary = "−x.",
       .accepts = arithmetic,
       .build = pointwise,
       .build_complex = part_by_part,
       .node = {OpId::neg, Form::elementwise},
       .spelling = "-{0}",
       .on_reals = [](Reals x) { return -x[0]; },
       .on_integers = [](Integers x) { return scalar::sub<std::int64_t>(0, x[0]); },
       .gradient = [](P p) { return -p.upstream; }},
      {.name = "abs",
       .summary = "The magnitude of x.",
       .accepts = arithmetic,
       .build = pointwise,
       .build_complex =
           [](Call& c) {
             return elementwise(OpId::hypot, {real_part(c[0]), imaginary_part(c[0])});
           },
       .node = {OpId::abs, Form::elementwise},
       .on_reals = [](Reals x) { return std::abs(x[0]); },
       .on_integers = [](Integers x) { return x[0] < 0 ? scalar::sub<std::int64_t>(0, x[0]) : x[0]; },
       .gradient = [](P p) { return p.upstream * elementwise(OpId::sign, {p.x}); }},
      {.name = "sign",
       .summary = "−1, 0 or 1.",
       .accepts = numbers,
       .build = pointwise,
       .node = {OpId::sign, Form::elementwise},
       .on_reals = [](Reals x) { return x[0] == 0 || std::isnan(x[0]) ? x[0] : std::copysign(1.0, x[0]); },
       .on_integers = [](Integers x) { return std::clamp<std::int64_t>(x[0], -1, 1); }},
      {.name = "square",
       .summary = "x².",
       .accepts = arithmetic,
       .build = [](Call& c) { return square(c[0]); },
       .build_complex = [](Call& c) { return complex_product(c[0], c[0]); }},
      {.name = "reciprocal", .summary = "1/x.", .build = [](Call& c) { return 1 / c[0]; }},
      function(
          OpId::sqrt, "sqrt", "√x.", [](Reals x) { return std::sqrt(x[0]); },
          [](P p) { return p.upstream * 0.5 / p.result; }, complex_sqrt),
      function(
          OpId::rsqrt, "rsqrt", "1/√x.", [](Reals x) { return 1 / std::sqrt(x[0]); },
          [](P p) { return p.upstream * (square(p.result) * p.result * -0.5); }, complex_rsqrt),
      function(
          OpId::exp, "exp", "eˣ.", [](Reals x) { return std::exp(x[0]); },
          [](P p) { return p.upstream * p.result; }, complex_exp),
      function(
          OpId::exp2, "exp2", "2ˣ.", [](Reals x) { return std::exp2(x[0]); },
          [](P p) { return p.upstream * p.result * ln2; }),
      function(
          OpId::expm1, "expm1", "eˣ − 1, accurate near 0.", [](Reals x) { return std::expm1(x[0]); },
          [](P p) { return p.upstream * exp(p.x); }),
      function(
          OpId::log, "log", "The natural logarithm.", [](Reals x) { return std::log(x[0]); },
          [](P p) { return p.upstream / p.x; }, complex_log),
      function(
          OpId::log2, "log2", "The logarithm to base 2.", [](Reals x) { return std::log2(x[0]); },
          [](P p) { return p.upstream / (p.x * ln2); }),
      function(
          OpId::log1p, "log1p", "log(1 + x), accurate near 0.", [](Reals x) { return std::log1p(x[0]); },
          [](P p) { return p.upstream / (p.x + 1); }, complex_log1p),
      function(
          OpId::sin, "sin", "The sine.", [](Reals x) { return std::sin(x[0]); },
          [](P p) { return p.upstream * cos(p.x); }),
      function(
          OpId::cos, "cos", "The cosine.", [](Reals x) { return std::cos(x[0]); },
          [](P p) { return -(p.upstream * sin(p.x)); }),
      function(
          OpId::tan, "tan", "The tangent.", [](Reals x) { return std::tan(x[0]); },
          [](P p) { return p.upstream * (1 + square(p.result)); }),
      function(
          OpId::sinh, "sinh", "The hyperbolic sine.", [](Reals x) { return std::sinh(x[0]); },
          [](P p) { return p.upstream * elementwise(OpId::cosh, {p.x}); }),
      function(
          OpId::cosh, "cosh", "The hyperbolic cosine.", [](Reals x) { return std::cosh(x[0]); },
          [](P p) { return p.upstream * elementwise(OpId::sinh, {p.x}); }),
      function(
          OpId::tanh, "tanh", "The hyperbolic tangent.", [](Reals x) { return std::tanh(x[0]); },
          [](P p) { return p.upstream * (1 - square(p.result)); }, complex_tanh),
      function(
          OpId::asin, "asin", "The inverse sine.", [](Reals x) { return std::asin(x[0]); },
          [](P p) { return p.upstream * rsqrt((1 - p.x) * (1 + p.x)); }),
      function(
          OpId::acos, "acos", "The inverse cosine.", [](Reals x) { return std::acos(x[0]); },
          [](P p) { return p.upstream * -rsqrt((1 - p.x) * (1 + p.x)); }),
      function(
          OpId::atan, "atan", "The inverse tangent.", [](Reals x) { return std::atan(x[0]); },
          [](P p) { return p.upstream / (1 + square(p.x)); }),
      function(
          OpId::asinh, "asinh", "The inverse hyperbolic sine.", [](Reals x) { return std::asinh(x[0]); },
          [](P p) {
            return p.upstream / elementwise(OpId::hypot, {p.x, full_like(p.x, 1)});
          }),
      function(
          OpId::acosh, "acosh", "The inverse hyperbolic cosine.", [](Reals x) { return std::acosh(x[0]); },
          [](P p) { return p.upstream * (rsqrt(p.x - 1) * rsqrt(p.x + 1)); }),
      function(
          OpId::atanh, "atanh", "The inverse hyperbolic tangent.", [](Reals x) { return std::atanh(x[0]); },
          [](P p) { return p.upstream / ((1 - p.x) * (1 + p.x)); }),
      function(
          OpId::erf, "erf", "The error function.", [](Reals x) { return std::erf(x[0]); },
          [](P p) { return p.upstream * (exp(-square(p.x)) * (2 * std::numbers::inv_sqrtpi)); }),
      rounding(OpId::floor, "floor", "Rounds down.", [](Reals x) { return std::floor(x[0]); }),
      rounding(OpId::ceil, "ceil", "Rounds up.", [](Reals x) { return std::ceil(x[0]); }),
      rounding(OpId::trunc, "trunc", "Rounds towards 0.", [](Reals x) { return std::trunc(x[0]); }),
      rounding(OpId::round, "round", "Rounds to the nearest, and halves to even.",
               [](Reals x) { return std::nearbyint(x[0]); }),
      {.name = "abs_pow",
       .summary = "The magnitude of x to the power `power`.",
       .attributes = {{"power", Rule::number}},
       .build = [](Call& c) { return pow(abs(c[0]), c.number("power")); }},
      {.name = "cast",
       .summary = "Converts to `dtype`. Floats truncate and saturate into integers; integers wrap.",
       .attributes = {{"dtype", Rule::dtype}},
       .accepts = any_kind,
       .build = [](Call& c) { return cast(c[0], c.dtype()); },
       .node = {OpId::cast, Form::elementwise},
       .spelling = "rt::cast<{type}>({0})",
       .on_reals = [](Reals x) { return x[0]; },
       .on_integers = [](Integers x) { return x[0]; },
       .gradient = cast_gradient},
      // narrow(x) is a cast to narrower integers, which are known to hold all of x.
      {.name = "narrow",
       .node = {OpId::narrow, Form::elementwise},
       .spelling = "rt::narrow<{type}>({0})",
       .on_integers = [](Integers x) { return x[0]; }},
      // quantise(x, scale, zero) is round(x / scale) + zero in f32, cast to bytes. The last two are splats.
      {.name = "quantise",
       .arguments = {{"x"}, {"scale"}, {"zero"}},
       .node = {OpId::quantise, Form::elementwise},
       .spelling = "rt::quantise<{type}>({0}, {1}, {2})",
       .on_reals = [](Reals x) { return std::nearbyint(static_cast<float>(x[0] / x[1])) + x[2]; }},
      {.name = "nibbles",
       .summary = "The low and then the high four bits of each byte, along the last axis. Those of `i8` keep "
                  "their sign.",
       .accepts = integers,
       .build = [](Call& c) { return nibbles(c[0]); },
       .node = {OpId::nibbles, Form::composite},
       .expand = expand_nibbles,
       .gradient = [](P /*p*/) { return Value{}; }},
  };
}

}  // namespace ingot::ir
