#include "ir/shape/layout.hpp"

namespace ingot::ir {

Layout Layout::dense(const Shape& shape) {
  Layout layout{0, Strides(shape.size())};
  Index stride = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1) layout.strides[axis] = stride;
    if (axis > 0) stride *= shape[axis].fixed();
  }
  return layout;
}

std::optional<Layout> Layout::reshaped(const Shape& from, const Shape& to) const {
  Layout result{offset, Strides(to.size())};
  if (is_empty(from)) return result;
  const Index first = is_batched(to) ? 1 : 0;
  if (first == 1) result.strides[0] = strides[0];

  // From the inside out, each new axis is cut from a run of old axes that are evenly spaced.
  Index source = std::ssize(from);
  Index left = 1;
  Index stride = 0;
  for (Index axis = std::ssize(to) - 1; axis >= first; --axis) {
    const Index size = to[axis].fixed();
    if (size == 1) continue;
    while (left % size != 0) {
      if (from[--source] == 1) continue;
      if (left == 1) stride = strides[source];
      if (strides[source] != stride * left) return std::nullopt;
      left *= from[source].fixed();
    }
    result.strides[axis] = stride;
    stride *= size;
    left /= size;
  }
  return result;
}

}  // namespace ingot::ir
