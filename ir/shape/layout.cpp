#include "ir/shape/layout.hpp"

namespace ingot::ir {

Layout Layout::dense(const Shape& shape) {
  Layout layout{0, Strides(shape.size())};
  Dim stride = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1) layout.strides[axis] = stride;
    if (axis > 0) stride *= shape[axis];
  }
  return layout;
}

std::optional<Layout> Layout::reshaped(const Shape& from, const Shape& to) const {
  Layout result{offset, Strides(to.size())};
  if (is_empty(from)) return result;

  // From the inside out, each new axis is cut from a run of old axes that are evenly spaced.
  Index source = std::ssize(from);
  Dim left = 1;
  Dim stride = 0;
  for (Index axis = std::ssize(to) - 1; axis >= 0; --axis) {
    if (to[axis] == 1) continue;
    std::optional<Dim> rest = exact_quotient(left, to[axis]);
    for (; !rest; rest = exact_quotient(left, to[axis])) {
      if (from[--source] == 1) continue;
      if (left == 1) stride = strides[source];
      if (strides[source] != stride * left) return std::nullopt;
      left *= from[source];
    }
    result.strides[axis] = stride;
    stride *= to[axis];
    left = *rest;
  }
  return result;
}

}  // namespace ingot::ir
