#include "ir/shape/shape.hpp"

#include <numeric>

#include "ir/error.hpp"

namespace ingot::ir {

Dim count(const Shape& shape) {
  constexpr Index headroom = Index{1} << 56;  // so that strides and byte counts fit as well
  Dim total = 1;
  Index bound = 1;  // skips empty axes, since the strides of an empty tensor must fit too
  for (const Dim& size : shape) {
    if (__builtin_mul_overflow(bound, std::max<Index>(size.is_batch() ? 1 : size.max(), 1), &bound) ||
        bound > headroom)
      fail("the shape {} has too many elements", to_string(shape));
    total *= size;
  }
  return total;
}

Shape shape_at(Shape shape, const DimValues& values) {
  for (Dim& size : shape) size = size.at(values);
  return shape;
}

std::vector<Index> sizes_at(const Shape& shape, const DimValues& values) {
  std::vector<Index> sizes;
  for (const Dim& size : shape) sizes.push_back(size.at(values));
  return sizes;
}

Shape capacity_of(const Shape& shape) {
  const Shape largest = shape_at(shape, {});
  return is_batched(shape) ? with_size(largest, 0, shape[0]) : largest;
}

Shape without_units(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Index innermost_axis(const Shape& shape) {
  Index axis = std::ssize(shape) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

Shape joint_shape(const Shape& a, const Shape& b) {
  Shape shape = a;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = b[axis];
  }
  return shape;
}

Axes collapsed_axes(const Shape& from, const Shape& to) {
  Axes axes;
  for (Index axis = 0; axis < std::ssize(from); ++axis) {
    if (from[axis] != 1 && to[axis] == 1) axes.push_back(axis);
  }
  return axes;
}

Axes all_axes(Index rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes moving(Index rank, Index from, Index to) {
  Axes order = all_axes(rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (Index axis = 0; axis < std::ssize(permutation); ++axis) result[permutation[axis]] = axis;
  return result;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Dim& size : shape) text += (text.empty() ? "" : ",") + to_string(size);
  return '[' + text + ']';
}

}  // namespace ingot::ir
