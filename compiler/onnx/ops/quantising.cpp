// Ops that turn floats into quantised integers and back, and those that read weights which are stored so.
#include "compiler/onnx/operators.hpp"
#include "compiler/onnx/quantisation.hpp"

namespace ingot::onnx_import {
namespace {

// Converts input 0 by the scale and the zero point after it: for the tensor, for each channel or for each
// block.
Value convert_linearly(const Operation& o,
                       const std::function<Value(const Value&, const Encoding&)>& convert) {
  const Value x = o.input(0);
  const Blocks blocks{o.integer("axis", 1), o.integer("block_size", 0)};
  if (blocks.size != 0 && count(o.input(1).shape()) != 1)
    return by_blocks(x, {o.input(1), o.optional_input(2)}, blocks, convert);
  const auto operand = [&](std::size_t position) {
    const Value given = o.input(position);
    return per_channel(flatten(given, 0, given.rank()), blocks.axis, x.rank());
  };
  return convert(x, {operand(1), o.has_input(2) ? std::optional(operand(2)) : std::nullopt});
}

Value quantize_linear(const Operation& o) {
  const Index requested = o.integer("output_dtype", 0);
  const ElementType type = o.has_input(2)   ? o.input(2).element_type()
                           : requested != 0 ? element_type_from_onnx(requested)
                                            : ElementType{DType::u8};
  return convert_linearly(
      o, [&](const Value& x, const Encoding& encoding) { return quantize(x, encoding, type); });
}

Value dequantize_linear(const Operation& o) { return convert_linearly(o, dequantize); }

Values dynamic_quantize_linear(const Operation& o) {
  const auto [bytes, encoding] = quantize_dynamically(o.input(0));
  return {bytes, encoding.scale, encoding.zero_point.value_or(Value{})};
}

// Decodes unsigned fields in blocks along the last axis. Integer zero points are still packed, each row by
// itself. Without any, the middle of the range stands for zero.
Value decode_packed(const Value& fields, Index bits, Encoding encoding, Index block_size) {
  auto& [scale, zero_point] = encoding;
  if (zero_point && !is_float(zero_point->dtype()))
    zero_point = slice(unpacked(*zero_point, bits), -1, 0, scale.dim(-1));
  return by_blocks(fields, encoding, {-1, block_size}, [&](const Value& x, Encoding of_blocks) {
    if (!of_blocks.zero_point) of_blocks.zero_point = number(x.draft(), 1 << (bits - 1), DType::u8);
    return dequantize(x, of_blocks);
  });
}

// The tensor as `rows` equal rows. Files differ in whether they store it so, or flat.
Value in_rows(const Value& x, Index rows, std::string_view what) {
  const std::optional<Dim> length = exact_quotient(count(x.shape()), rows);
  if (!length) refuse("its {} are {}, which does not make {} rows", what, to_string(x.shape()), rows);
  return reshape(x, {rows, *length});
}

Value matmul_n_bits(const Operation& o) {
  if (o.has_input(4)) refuse("input 'g_idx' is not supported; quantise the model without reordering");
  const Index depth = o.integer("K");
  const Index columns = o.integer("N");
  const Index bits = o.integer("bits", 4);
  if (depth < 1 || columns < 1) refuse("attributes 'K' and 'N' must be positive");
  const Value fields = in_rows(unpacked(o.input(1), bits), columns, "weights");
  Encoding encoding{in_rows(o.input(2), columns, "scales")};
  if (o.has_input(3)) encoding.zero_point = in_rows(o.input(3), columns, "zero points");
  const Value weights = decode_packed(fields, bits, encoding, o.integer("block_size"));
  const Value product = matmul(o.input(0), transpose(slice(weights, 1, 0, depth), {1, 0}));
  return o.has_input(5) ? product + o.input(5) : product;
}

Value gather_block_quantized(const Operation& o) {
  const Value data = o.input(0);
  const Encoding encoding{o.input(2), o.optional_input(3)};
  const Blocks blocks{normalize_axis(o.integer("quantize_axis", 1), data.rank()),
                      o.integer("block_size", 128)};
  const Index bits = o.integer("bits", 4);
  const bool is_packed = data.element_type() == ElementType{DType::u8};
  if (is_packed && blocks.axis != data.rank() - 1) refuse("uint8 data must be quantised along its last axis");
  const Value table = is_packed ? decode_packed(unpacked(data, bits), bits, encoding, blocks.size)
                                : by_blocks(data, encoding, blocks, dequantize);
  return gather(table, o.input(1), o.integer("gather_axis", 0));
}

}  // namespace

Operators quantising_operators() {
  // `saturate` concerns only 8-bit floats. `precision` and `accuracy_level` allow less than the f32 that is
  // used.
  return {
      {"QuantizeLinear", 3, "axis block_size output_dtype precision saturate", quantize_linear},
      {"DequantizeLinear", 3, "axis block_size output_dtype", dequantize_linear},
      {"DynamicQuantizeLinear", 1, "", dynamic_quantize_linear},
      {"com.microsoft.QuantizeLinear", 3, "axis", quantize_linear},
      {"com.microsoft.DequantizeLinear", 3, "axis", dequantize_linear},
      {"com.microsoft.MatMulNBits", 6, "K N accuracy_level bits block_size", matmul_n_bits},
      {"com.microsoft.GatherBlockQuantized", 4, "bits block_size gather_axis quantize_axis",
       gather_block_quantized},
  };
}

}  // namespace ingot::onnx_import
