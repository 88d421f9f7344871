// Ops that compute on quantised integers. Each operand comes with a zero point, and most with a scale.
#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/quantisation.hpp"

namespace ingot::onnx_import {
namespace {

constexpr std::string_view conv_attributes = "auto_pad dilations group kernel_shape pads strides";

// What the standard op `name` gives for other operands, with this node's attributes.
Value as_standard(const Operation& o, std::string_view name, const Values& operands) {
  Operation other = o;
  other.operands = other.stored_operands = {operands.begin(), operands.end()};
  return operators().at(name).translate(other).values.front();
}

Value scalar_input(const Operation& o, std::size_t position) {
  const Value x = o.input(position);
  if (count(x.shape()) != 1) refuse("input '{}' must have one element", o.node.inputs[position]);
  return reshape(x, {});
}

// A scale and, after it, perhaps a zero point, for a whole tensor.
Encoding encoding_at(const Operation& o, std::size_t position) {
  return {scalar_input(o, position),
          o.has_input(position + 1) ? std::optional(scalar_input(o, position + 1)) : std::nullopt};
}

// The floats that the integers at `position` stand for, by the encoding after them.
Value floats_at(const Operation& o, std::size_t position) {
  return dequantize(o.input(position), encoding_at(o, position + 1));
}

// A factor of an integer product, less the zero point at `position`, which may vary along `axis`.
Value factor(const Operation& o, const Value& x, std::size_t position, Index axis) {
  if (!ir::is_byte(x.dtype())) refuse("its factors must be int8 or uint8, but one is {}", name_of(x.dtype()));
  return centred(
      x, o.has_input(position) ? std::optional(per_channel(o.input(position), axis, x.rank())) : std::nullopt,
      DType::i32);
}

// The sums of a·b, whose zero points may be one for each row of a and for each column of b.
Value matrix_sums(const Operation& o, const Value& a, std::size_t a_zero_point, const Value& b,
                  std::size_t b_zero_point) {
  const Value left = factor(o, a, a_zero_point, -2);
  return matmul(left, factor(o, b, b_zero_point, -1));
}

// The scale of the sums that `matrix_sums` gives.
Value matrix_scale(const Operation& o, std::size_t a_scale, std::size_t b_scale) {
  const Value of_rows = per_channel(o.input(a_scale), -2, 2);
  return of_rows * per_channel(o.input(b_scale), -1, 2);
}

// Sums that are each worth `scale`, in the encoding at `position`.
Value requantize(const Operation& o, const Value& sums, const Value& scale, std::size_t position) {
  const Encoding result = encoding_at(o, position);
  const Value ratio = scale / result.scale;
  return to_levels(cast(sums, ratio.dtype()) * ratio, result.zero_point,
                   {result.zero_point.value_or(o.input(0)).dtype()});
}

Value scaled_sums(const Operation& o, const Value& sums, const Value& scale, std::size_t bias) {
  const Value product = cast(sums, scale.dtype()) * scale;
  return o.has_input(bias) ? product + o.input(bias) : product;
}

Value conv_integer(const Operation& o) {
  return as_standard(o, "Conv", {factor(o, o.input(0), 2, 1), factor(o, o.input(1), 3, 0)});
}

Value q_linear_conv(const Operation& o) {
  Values operands{factor(o, o.input(0), 2, 1), factor(o, o.input(3), 5, 0)};
  if (o.has_input(8)) operands.push_back(o.input(8));
  const Value sums = as_standard(o, "Conv", operands);
  const Value x_scale = scalar_input(o, 1);
  return requantize(o, sums, x_scale * per_channel(o.input(4), 1, sums.rank()), 6);
}

Value q_linear_matmul(const Operation& o) {
  const Value sums = matrix_sums(o, o.input(0), 2, o.input(3), 5);
  return requantize(o, sums, matrix_scale(o, 1, 4), 6);
}

Value q_gemm(const Operation& o) {
  const auto matrix = [&](std::size_t position, std::string_view flag) {
    return transpose(o.input(position), o.flag(flag) ? Ints{1, 0} : Ints{0, 1});
  };
  const Value a = matrix(0, "transA");
  Value sums = matrix_sums(o, a, 2, matrix(3, "transB"), 5);
  if (o.has_input(6)) sums = sums + o.input(6);
  const Value a_scale = o.has("alpha") ? o.real("alpha", 1) * scalar_input(o, 1) : scalar_input(o, 1);
  const Value scale = a_scale * per_channel(o.input(4), -1, 2);
  return o.has_input(7) ? requantize(o, sums, scale, 7) : cast(sums, scale.dtype()) * scale;
}

Value matmul_integer_to_float(const Operation& o) {
  const Value sums = matrix_sums(o, o.input(0), 4, o.input(1), 5);
  return scaled_sums(o, sums, matrix_scale(o, 2, 3), 6);
}

Value dynamic_quantize_matmul(const Operation& o) {
  const auto [bytes, encoding] = quantize_dynamically(o.input(0));
  const Value left = centred(bytes, encoding.zero_point, DType::i32);
  const Value sums = matmul(left, factor(o, o.input(1), 3, -1));
  return scaled_sums(o, sums, encoding.scale * per_channel(o.input(2), -1, 2), 4);
}

Value zero_of(const Encoding& encoding) {
  return encoding.zero_point ? cast(*encoding.zero_point, encoding.scale.dtype()) : number(0, encoding.scale);
}

// The three zero points make one offset, which is added before rounding.
Value q_linear_add(const Operation& o) {
  const Encoding a = encoding_at(o, 1);
  const Encoding b = encoding_at(o, 4);
  const Encoding result = encoding_at(o, 6);
  const Values ratios{a.scale / result.scale, b.scale / result.scale};
  const Values shifts{ratios[0] * zero_of(a), ratios[1] * zero_of(b), zero_of(result)};
  const Value offset = shifts[2] - (shifts[0] + shifts[1]);
  const Value second = cast(o.input(3), offset.dtype()) * ratios[1] + offset;
  return to_levels(cast(o.input(0), offset.dtype()) * ratios[0] + second, {}, {o.input(0).dtype()});
}

Value q_linear_mul(const Operation& o) {
  const Encoding a = encoding_at(o, 1);
  const Encoding b = encoding_at(o, 4);
  const Encoding result = encoding_at(o, 6);
  const Value ratio = a.scale * b.scale / result.scale;
  const Values factors{centred(o.input(0), a.zero_point, ratio.dtype()),
                       centred(o.input(3), b.zero_point, ratio.dtype())};
  const Value steps = factors[0] * factors[1] * ratio;
  return to_levels(steps + zero_of(result), {}, {o.input(0).dtype()});
}

// Applies a pool that takes its channels first.
Value in_channel_order(const Operation& o, const std::function<Value(const Value&)>& pool) {
  if (!o.flag("channels_last")) return pool(o.input(0));
  return move_axis(pool(move_axis(o.input(0), -1, 1)), 1, -1);
}

Value mean_of_image(const Operation& o, const Value& x) {
  const Encoding encoding = encoding_at(o, 1);
  const Encoding result = encoding_at(o, 3);
  const Value sums = reduce("sum", centred(x, encoding.zero_point, DType::i32), iota(x.rank() - 2, 2), true);
  const Value ratio =
      encoding.scale / (result.scale * size_like(count(part(x.shape(), 2, x.rank())), result.scale));
  return to_levels(cast(sums, ratio.dtype()) * ratio, result.zero_point, {x.dtype()});
}

Value q_linear_average_pool(const Operation& o) {
  return in_channel_order(o, [&](const Value& x) {
    const Value means = as_standard(o, "AveragePool", {dequantize(x, encoding_at(o, 1))});
    const Encoding result = encoding_at(o, 3);
    const Value steps = means / result.scale;
    return to_levels(steps + zero_of(result), {}, {x.dtype()});
  });
}

// The standard op `name`, between the encodings of its one operand and of its result.
Value through_floats(const Operation& o, std::string_view name) {
  const Value y = as_standard(o, name, {floats_at(o, 0)});
  return quantize(y, encoding_at(o, 3), {o.input(0).dtype()});
}

Value q_linear_softmax(Operation o) {
  o.opset = o.integer("opset");
  return through_floats(o, "Softmax");
}

Value q_linear_concat(const Operation& o) {
  const Encoding result = encoding_at(o, 0);
  Values parts;
  for (std::size_t position = 2; parts.empty() || position < o.operands.size(); position += 3)
    parts.push_back(quantize(floats_at(o, position), result, {o.input(position).dtype()}));
  return concat(parts, o.integer("axis"));
}

Value q_linear_where(const Operation& o) {
  const Values choices{floats_at(o, 1), floats_at(o, 4)};
  const Value chosen = where(o.input(0), choices[0], choices[1]);
  return quantize(chosen, encoding_at(o, 7), {o.input(1).dtype()});
}

}  // namespace

Operators quantised_operators() {
  using O = const Operation&;
  return {
      {"ConvInteger", 4, conv_attributes, conv_integer},
      {"MatMulInteger", 4, "", [](O o) { return matrix_sums(o, o.input(0), 2, o.input(1), 3); }},
      {"QLinearConv", 9, conv_attributes, q_linear_conv},
      {"QLinearMatMul", 8, "", q_linear_matmul},
      {"com.microsoft.DynamicQuantizeMatMul", 5, "", dynamic_quantize_matmul},
      {"com.microsoft.MatMulIntegerToFloat", 7, "", matmul_integer_to_float},
      {"com.microsoft.QGemm", 9, "alpha transA transB", q_gemm},
      {"com.microsoft.QLinearAdd", 8, "", q_linear_add},
      {"com.microsoft.QLinearAveragePool", 5,
       "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides", q_linear_average_pool},
      {"com.microsoft.QLinearConcat", any_number, "axis", q_linear_concat},
      {"com.microsoft.QLinearGlobalAveragePool", 5, "channels_last",
       [](O o) { return in_channel_order(o, [&](const Value& x) { return mean_of_image(o, x); }); }},
      {"com.microsoft.QLinearLeakyRelu", 5, "alpha", [](O o) { return through_floats(o, "LeakyRelu"); }},
      {"com.microsoft.QLinearMul", 8, "", q_linear_mul},
      {"com.microsoft.QLinearSigmoid", 5, "", [](O o) { return through_floats(o, "Sigmoid"); }},
      {"com.microsoft.QLinearSoftmax", 5, "axis opset", q_linear_softmax},
      {"com.microsoft.QLinearWhere", 9, "", q_linear_where},
  };
}

}  // namespace ingot::onnx_import
