// The lists that have one entry for each axis. They are distinct types, so that none can stand for another.
#pragma once

#include <algorithm>
#include <vector>

#include "ir/shape/dim.hpp"

namespace ingot::ir {

template <class T, class Meaning>
struct AxisList : std::vector<T> {
  using std::vector<T>::vector;

  template <class Other>
  bool operator==(const AxisList<T, Other>& other) const {
    static_assert(std::is_same_v<Other, Meaning>, "these lists mean different things");
    return std::ranges::equal(*this, other);
  }
};

// The size of each axis. In a tensor's shape, only axis 0 may be the batch.
using Shape = AxisList<Dim, struct OfSizes>;
// How many elements lie between neighbours along each axis.
using Strides = AxisList<Index, struct OfDistances>;
// The numbers of some axes, counted from the front.
using Axes = AxisList<Index, struct OfNumbers>;

template <class Range, class T>
bool contains(const Range& range, const T& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

// The entries of the given axes, in that order.
template <class T, class Meaning>
AxisList<T, Meaning> permuted(const AxisList<T, Meaning>& list, const Axes& axes) {
  AxisList<T, Meaning> result;
  for (const Index axis : axes) result.push_back(list[axis]);
  return result;
}

inline Shape with_size(Shape shape, Index axis, Dim size) {
  shape[axis] = size;
  return shape;
}

inline bool is_batched(const Shape& shape) { return !shape.empty() && !shape[0].is_fixed(); }
inline bool is_empty(const Shape& shape) { return contains(shape, 0); }

// The number of elements. Throws an Error where that is beyond any memory.
Dim count(const Shape& shape);
// The sizes when the batch has `rows` rows: as a shape, and as integers.
Shape with_batch(Shape shape, Index rows);
std::vector<Index> sizes_at(const Shape& shape, Index rows);
Shape without_units(Shape shape);
// The last axis that has not size 1, or -1.
Index innermost_axis(const Shape& shape);
// The shape that two of one rank broadcast to.
Shape joint_shape(const Shape& a, const Shape& b);
// The axes in which `to` has size 1 and `from` has not.
Axes collapsed_axes(const Shape& from, const Shape& to);
Axes all_axes(Index rank);
// The order of axes that moves axis `from` to `to`.
Axes moving(Index rank, Index from, Index to);
Axes inverse(const Axes& permutation);
std::string to_string(const Shape& shape);

}  // namespace ingot::ir
