// Arithmetic on values.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

Value number(Draft& draft, double value, DType dtype);
Value number(double value, const Value& like);
Value size_like(const Dim& size, const Value& like);           // a scalar of the same dtype
Value integers(Draft& draft, const Ints& values);              // i64, of rank 1
Value reals(Draft& draft, const std::vector<double>& values);  // f32, of rank 1
Value full(Draft& draft, const Shape& shape, const Scalar& value, DType dtype);
Value arange(Draft& draft, const Dim& count, DType dtype = DType::i64);
Value sizes_as_value(Draft& draft, const Shape& shape);  // i64, of rank 1

// Any elementwise op of the graph format.
Value map(std::string_view op, const Values& operands, Attributes attributes = {});
Value cast(const Value& x, DType dtype);
// x as arithmetic takes it: in f32, if it is a narrow float. If a cast made it narrow, this skips that cast,
// and so its rounding.
Value widened(const Value& x);
Value clamp(const Value& x, double low, double high);
Value where(const Value& condition, const Value& a, const Value& b);
// x / norm, but x itself where the norm is zero.
Value divided_by_norm(const Value& x, const Value& norm);

// A plain number takes the dtype of the other operand.
#define INGOT_ONNX_OPERATOR(symbol, op)                                                         \
  inline Value operator symbol(const Value& a, const Value& b) { return map(op, {a, b}); }      \
  inline Value operator symbol(const Value& a, double b) { return map(op, {a, number(b, a)}); } \
  inline Value operator symbol(double a, const Value& b) { return map(op, {number(a, b), b}); }
INGOT_ONNX_OPERATOR(+, "add")
INGOT_ONNX_OPERATOR(-, "sub")
INGOT_ONNX_OPERATOR(*, "mul")
INGOT_ONNX_OPERATOR(/, "div")
INGOT_ONNX_OPERATOR(<, "lt")
INGOT_ONNX_OPERATOR(>, "gt")
#undef INGOT_ONNX_OPERATOR

Value reduce(std::string_view op, const Value& x, const Ints& axes, bool keep_axes);
// An op that keeps the shape of its first operand and works along one axis, as softmax does.
Value along(std::string_view op, const Values& operands, Index axis, Attributes attributes = {});
// A window that slides along one axis, with no padding.
struct Taps {
  Index count = 1;
  Index dilation = 1;
  Dim positions = 1;
  Index stride = 1;
};
// Joins the taps at each position with an elementwise op, such as "add".
Value combine_taps(std::string_view op, const Value& x, Index axis, const Taps& taps);
Value argmax(const Value& x, Index axis);
Value matmul(const Value& a, const Value& b);

}  // namespace ingot::onnx_import
