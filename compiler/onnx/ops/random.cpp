// Random numbers. They follow from the seed of each call, so the attribute `seed` has no effect.
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

DType dtype_or(const Operation& o, DType otherwise) {
  return o.has("dtype") ? dtype_from_onnx(o.integer("dtype")) : otherwise;
}

Value draw(std::string_view op, Draft& draft, const Shape& shape, DType dtype) {
  return draft.op(op, {}, {{"shape", shape}, {"dtype", dtype == DType::f64 ? dtype : DType::f32}});
}

Value normal(const Operation& o, const Shape& shape, DType dtype) {
  return draw("randn", o.draft, shape, dtype) * o.real("scale", 1) + o.real("mean", 0);
}

Value uniform(const Operation& o, const Shape& shape, DType dtype) {
  const double low = o.real("low", 0);
  return draw("rand", o.draft, shape, dtype) * (o.real("high", 1) - low) + low;
}

using Distribution = Value (*)(const Operation&, const Shape&, DType);

Operator of_shape(std::string_view name, std::string_view attributes, Distribution distribution) {
  return {name, 0, attributes, [distribution](const Operation& o) {
            return distribution(o, shape_of(o.attribute<Ints>("shape")), dtype_or(o, DType::f32));
          }};
}

Operator like_input(std::string_view name, std::string_view attributes, Distribution distribution) {
  return {name, 1, attributes, [distribution](const Operation& o) {
            return distribution(o, o.input(0).shape(), dtype_or(o, o.input(0).dtype()));
          }};
}

Value bernoulli(const Operation& o) {
  const Value chance = o.input(0);
  return cast(draw("rand", o.draft, chance.shape(), chance.dtype()) < chance, dtype_or(o, chance.dtype()));
}

// With Gumbel noise on the logarithms, each class is the largest as often as it is likely.
Value multinomial(const Operation& o) {
  const Value logits = unsqueeze(o.input(0), {1});
  const Shape shape{logits.dim(0), o.integer("sample_size", 1), logits.dim(-1)};
  const Value waits = 0 - map("log", {draw("rand", o.draft, shape, logits.dtype())});
  return cast(argmax(logits - map("log", {waits}), -1), dtype_or(o, DType::i32));
}

}  // namespace

Operators random_operators() {
  return {
      of_shape("RandomNormal", "dtype mean scale seed shape", normal),
      like_input("RandomNormalLike", "dtype mean scale seed", normal),
      of_shape("RandomUniform", "dtype high low seed shape", uniform),
      like_input("RandomUniformLike", "dtype high low seed", uniform),
      {"Bernoulli", 1, "dtype seed", bernoulli},
      {"Multinomial", 1, "dtype sample_size seed", multinomial},
  };
}

}  // namespace ingot::onnx_import
