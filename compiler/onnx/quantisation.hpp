// The arithmetic of quantised values. It is written in few and plain forms, which the compiler recognises,
// and in the order of ONNX Runtime's, so that both round alike.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

// How integers stand for floats. Both members broadcast against the integers.
struct Encoding {
  Value scale;
  std::optional<Value> zero_point{};
};

// A scalar if x has one element, and else a vector laid along `axis` of a tensor with `rank` axes. A tensor
// of more axes broadcasts as it is.
Value per_channel(const Value& x, Index axis, Index rank);

// x less its zero point, in `dtype`.
Value centred(const Value& x, const std::optional<Value>& zero_point, DType dtype);
Value dequantize(const Value& x, const Encoding& encoding);
Value quantize(const Value& x, const Encoding& encoding, ElementType type);
// The nearest integers of `type` to `steps`, moved by the zero point and saturated.
Value to_levels(const Value& steps, const std::optional<Value>& zero_point, ElementType type);

// Unsigned bytes, and the encoding that spreads the range of x over them.
std::pair<Value, Encoding> quantize_dynamically(const Value& x);

// Each position along `axis` of the encoding serves `size` neighbours along that axis of the values.
struct Blocks {
  Index axis = 0;
  Index size = 1;
};

// Applies `convert` to x and its encoding, with the positions within a block as an axis of their own.
Value by_blocks(const Value& x, const Encoding& encoding, Blocks blocks,
                const std::function<Value(const Value&, const Encoding&)>& convert);

// The fields of 2, 4 or 8 bits in each byte, the lowest first, along the last axis.
Value unpacked(const Value& bytes, Index bits);

}  // namespace ingot::onnx_import
