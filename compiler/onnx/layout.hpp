// Moving and picking elements. Axes may be negative.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

Value reshape(const Value& x, const Shape& shape);
Value flatten(const Value& x, Index first, Index last);  // merges the axes [first, last)
Value squeeze(const Value& x, const Ints& axes);
Value unsqueeze(const Value& x, const Ints& axes);
// A vector, shaped to broadcast along `axis` of a tensor with `rank` axes.
Value laid_along(const Value& vector, Index axis, Index rank);

Value transpose(const Value& x, const Ints& permutation);
Value move_axis(const Value& x, Index from, Index to);
// Equates the sizes that must agree for the two to broadcast.
void equate_for_broadcast(Draft& draft, const Shape& a, const Shape& b);
Value expand(const Value& x, const Shape& shape);  // both broadcast against each other

// As in Python: a bound may be left out, count from the end or lie beyond the axis.
Value slice_between(const Value& x, Index axis, const std::optional<Dim>& start,
                    const std::optional<Dim>& stop, Index step);
// Refuses elements that the axis may lack. The step is positive.
Value slice(const Value& x, Index axis, const Dim& start, const Dim& count, Index step = 1);
Value pick(const Value& x, Index axis, const Dim& position);  // removes the axis
Value flip(const Value& x, Index axis);
Value concat(const Values& parts, Index axis);
Value pad(Value x, Shape low, Shape high, const Scalar& value = {});  // negative amounts cut

Value gather(const Value& x, const Value& indices, Index axis);
Value take_along_axis(const Value& x, const Value& indices, Index axis);  // other axes broadcast

}  // namespace ingot::onnx_import
