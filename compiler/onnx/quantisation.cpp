#include "compiler/onnx/quantisation.hpp"

#include "compiler/onnx/layout.hpp"
#include "compiler/onnx/math.hpp"

namespace ingot::onnx_import {

Value per_channel(const Value& x, Index axis, Index rank) {
  if (count(x.shape()) == 1) return reshape(x, {});
  return x.rank() == 1 && rank > 1 ? laid_along(x, axis, rank) : x;
}

Value centred(const Value& x, const std::optional<Value>& zero_point, DType dtype) {
  const Value wide = cast(x, dtype);
  return zero_point ? wide - cast(*zero_point, dtype) : wide;
}

Value dequantize(const Value& x, const Encoding& encoding) {
  return centred(x, encoding.zero_point, encoding.scale.dtype()) * encoding.scale;
}

// Quantising saturates by definition. The clamp says so: weights that saturate in a bare cast are an error.
Value to_levels(const Value& steps, const std::optional<Value>& zero_point, ElementType type) {
  if (!ir::is_integer(type.dtype)) refuse("it cannot quantise to {}", type.name());
  Value level = map("round", {steps});
  if (zero_point) level = level + cast(*zero_point, level.dtype());
  Value result = cast(clamp(level, type.lowest(), type.highest()), type.dtype);
  result.bits = type.bits;
  return result;
}

Value quantize(const Value& x, const Encoding& encoding, ElementType type) {
  return to_levels(cast(x, encoding.scale.dtype()) / encoding.scale, encoding.zero_point, type);
}

std::pair<Value, Encoding> quantize_dynamically(const Value& x) {
  const Value low = map("minimum", {reduce("min", x, iota(x.rank()), false), number(0, x)});
  const Value high = map("maximum", {reduce("max", x, iota(x.rank()), false), number(0, x)});
  const Value scale = where(high > low, (high - low) / 255, number(1, x));
  const Encoding encoding{scale, cast(map("round", {clamp(0 - low / scale, 0, 255)}), DType::u8)};
  return {quantize(x, encoding, {DType::u8}), encoding};
}

Value by_blocks(const Value& x, const Encoding& encoding, Blocks blocks,
                const std::function<Value(const Value&, const Encoding&)>& convert) {
  if (blocks.size < 1) refuse("attribute 'block_size' must be positive");
  const Index axis = normalize_axis(blocks.axis, x.rank());
  const Index length = x.size(axis);
  const Index size = std::clamp<Index>(length, 1, blocks.size);
  const Index count = (length + size - 1) / size;
  const Shape each_block = with_size(x.shape(), axis, count);
  const auto for_each_block = [&](const Value& part, std::string_view what) {
    if (part.shape() != each_block) {
      refuse("{} in blocks of {} along axis {} needs {} of shape {}, but they are {}", to_string(x.shape()),
             blocks.size, axis, what, to_string(each_block), to_string(part.shape()));
    }
    return unsqueeze(part, {axis + 1});
  };
  Encoding spread{for_each_block(encoding.scale, "scales")};
  if (encoding.zero_point) spread.zero_point = for_each_block(*encoding.zero_point, "zero points");

  const Shape none(x.rank());
  const Value whole_blocks = pad(x, none, with_size(none, axis, count * size - length));
  const Value converted =
      convert(reshape(whole_blocks, with_size(spread.scale.shape(), axis + 1, size)), spread);
  Value result = slice(reshape(converted, whole_blocks.shape()), axis, 0, length);
  result.bits = converted.bits;
  return result;
}

Value unpacked(const Value& bytes, Index bits) {
  if (bits != 2 && bits != 4 && bits != 8) refuse("attribute bits={} is not supported", bits);
  if (bits == 8) return bytes;
  const Value halves = bytes.draft().op("nibbles", {bytes});
  if (bits == 4) return halves;
  const Value pairs = unsqueeze(halves, {-1});
  const Value high = map("shift_right", {pairs, number(2, pairs)});
  return flatten(concat({pairs - high * 4, high}, -1), halves.rank() - 1, pairs.rank());
}

}  // namespace ingot::onnx_import
