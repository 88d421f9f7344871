// Moving and picking elements, in ONNX's view of a value's axes. Axes may be negative.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

// The same stored elements in the same order, seen as `shape`.
Value relabel(const Value& x, const Shape& shape);
// x, stored so that it broadcasts against the stored form of `shape` as x does against `shape`.
Value aligned_with(const Value& x, const Shape& shape);

Value reshape(const Value& x, const Shape& shape);
Value flatten(const Value& x, Index first, Index last);  // merges the axes [first, last)
Value squeeze(const Value& x, const Ints& axes);
Value unsqueeze(const Value& x, const Ints& axes);
// A vector, shaped to broadcast along `axis` of a tensor with `rank` axes.
Value laid_along(const Value& vector, Index axis, Index rank);

Value transpose(const Value& x, const Ints& permutation);
Value move_axis(const Value& x, Index from, Index to);
Value expand(const Value& x, const Shape& shape);  // both broadcast against each other

Value slice(const Value& x, Index axis, Index start, Index count, Index step = 1);
Value pick(const Value& x, Index axis, Index position);  // removes the axis
Value flip(const Value& x, Index axis);
Value concat(const Values& parts, Index axis);
Value pad(Value x, Ints low, Ints high, const Scalar& value = {});  // negative amounts cut

Value gather(const Value& x, const Value& indices, Index axis);
Value take_along_axis(const Value& x, const Value& indices, Index axis);  // other axes broadcast

}  // namespace ingot::onnx_import
