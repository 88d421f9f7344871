// Ops that make a tensor out of attributes or shapes.
#include <algorithm>
#include <cmath>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

Value constant(const Operation& o) {
  if (o.has("value_int")) return reshape(integers(o.draft, {o.attribute<Index>("value_int")}), {});
  if (o.has("value_ints")) return integers(o.draft, o.attribute<Ints>("value_ints"));
  if (o.has("value_float")) return number(o.draft, o.attribute<double>("value_float"), DType::f32);
  if (o.has("value_floats")) return reals(o.draft, o.attribute<Reals>("value_floats"));
  return o.draft.constant(o.attribute<SharedTensor>("value"));
}

Value constant_of_shape(const Operation& o) {
  if (!o.has("value")) return full(o.draft, o.constant_shape(0), {}, DType::f32);
  const Tensor& value = *o.attribute<SharedTensor>("value");
  if (product(value.shape) != 1) refuse("attribute 'value' must have one element");
  return full(o.draft, o.constant_shape(0), element(value, 0), value.dtype);
}

// A scalar input that may follow from the dims.
Dim whole_bound(const Operation& o, std::size_t position) {
  const Known& elements = o.sizes(position);
  if (elements.size() != 1) refuse("input '{}' must have one element", o.node.inputs[position]);
  const Scalar& x = elements.front();
  if (x.varying ? x.varying->denominator != 1 : x.real != std::trunc(x.real))
    refuse("input '{}' must be a whole number where sizes vary; fix them with --dim",
           o.node.inputs[position]);
  return x.varying ? x.varying->numerator : bounded(scalar::cast<Index>(x.real));
}

Value range(const Operation& o) {
  const DType dtype = o.input(0).dtype();
  if (follows_from_dims(o.sizes(0)) || follows_from_dims(o.sizes(1))) {
    return o.draft.op("arange", {},
                      {{"start", whole_bound(o, 0)},
                       {"stop", whole_bound(o, 1)},
                       {"step", whole_bound(o, 2)},
                       {"dtype", dtype}});
  }
  const Scalar start = o.constant_scalar(0);
  const Scalar step = o.constant_scalar(2);
  const double span =
      Scalar::of(o.constant_scalar(1).real - start.real, is_float(dtype) ? dtype : DType::f64).real;
  if (step.real == 0) refuse("its step is zero");
  const Index count = std::max<Index>(scalar::cast<Index>(std::ceil(span / step.real)), 0);
  Value result = arange(o.draft, count, dtype);
  if (step.real != 1) result = result * o.draft.constant(dtype, {}, {step});
  return start.real == 0 ? result : result + o.draft.constant(dtype, {}, {start});
}

Value shape(const Operation& o) {
  const Value x = o.input(0);
  const auto position = [&](std::string_view name, Index otherwise) {
    const Index axis = o.has(name) ? o.attribute<Index>(name) : otherwise;
    return std::clamp<Index>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const Index start = position("start", 0);
  return sizes_as_value(o.draft, part(x.shape(), start, std::max(start, position("end", x.rank()))));
}

// Each position's column less its row, over the last two axes of x.
Value diagonal_numbers(const Value& x) {
  return arange(x.draft(), x.dim(-1)) - unsqueeze(arange(x.draft(), x.dim(-2)), {1});
}

Value eye_like(const Operation& o) {
  const Value x = o.input(0);
  const Value on_diagonal = map("eq", {diagonal_numbers(x), integers(o.draft, {o.integer("k", 0)})});
  return cast(on_diagonal, o.has("dtype") ? dtype_from_onnx(o.integer("dtype")) : x.dtype());
}

Value triangle(const Operation& o) {
  const Value x = o.input(0);
  const Value k = o.has_input(1) ? o.input(1) : number(o.draft, 0, DType::i64);
  return where(map(o.flag("upper", true) ? "ge" : "le", {diagonal_numbers(x), k}), x, number(0, x));
}

Value one_hot(const Operation& o) {
  const Dim depth = follows_from_dims(o.sizes(1)) ? whole_bound(o, 1)
                                                  : bounded(scalar::cast<Index>(o.constant_scalar(1).real));
  const Index axis = o.integer("axis", -1);
  const Value given = unsqueeze(cast(o.input(0), DType::i64), {axis});
  const Value index = where(given < 0, given + size_like(depth, given), given);
  const Value is_hot = map("eq", {index, laid_along(arange(o.draft, depth), axis, index.rank())});
  return where(is_hot, pick(o.input(2), 0, 1), pick(o.input(2), 0, 0));
}

}  // namespace

Operators source_operators() {
  return {
      {"Constant", 0, "value value_float value_floats value_int value_ints", constant},
      {"ConstantOfShape", 1, "value", constant_of_shape},
      {"EyeLike", 1, "dtype k", eye_like},
      {"OneHot", 3, "axis", one_hot, 11},
      {"Range", 3, "", range},
      {"Shape", 1, "start end", shape},
      {"Size", 1, "",
       [](const Operation& o) { return reshape(sizes_as_value(o.draft, {count(o.input(0).shape())}), {}); }},
      {"Trilu", 2, "upper", triangle},
  };
}

}  // namespace ingot::onnx_import
