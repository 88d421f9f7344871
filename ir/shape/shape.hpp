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

// The size of each axis.
using Shape = AxisList<Dim, struct OfSizes>;
// How many elements lie between neighbours along each axis.
using Strides = AxisList<Dim, struct OfDistances>;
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

template <class T, class Meaning>
AxisList<T, Meaning> joined(AxisList<T, Meaning> list, const AxisList<T, Meaning>& more) {
  list.insert(list.end(), more.begin(), more.end());
  return list;
}

inline Shape with_size(Shape shape, Index axis, const Dim& size) {
  shape[axis] = size;
  return shape;
}

// Whether it is a batch of rows: axis 0 is the batch, and no other depends on that.
inline bool is_batched(const Shape& shape) {
  return !shape.empty() && shape[0].is_batch() &&
         std::none_of(shape.begin() + 1, shape.end(), std::mem_fn(&Dim::depends_on_batch));
}
inline bool is_fixed(const std::vector<Dim>& sizes) { return std::ranges::all_of(sizes, &Dim::is_fixed); }
inline bool has_batch(const std::vector<Dim>& sizes) {
  return std::ranges::any_of(sizes, &Dim::depends_on_batch);
}
// Whether it has no elements, whatever the symbols are.
inline bool is_empty(const Shape& shape) { return contains(shape, 0); }

// The number of elements. Throws an Error where that is beyond any memory.
Dim count(const Shape& shape);
// The number of elements in one row of a batched shape.
inline Dim row_size(const Shape& shape) { return count(with_size(shape, 0, 1)); }
// The sizes for these values of the symbols: as a shape, and as integers.
Shape shape_at(Shape shape, const DimValues& values);
std::vector<Index> sizes_at(const Shape& shape, const DimValues& values);
// Each axis at its largest, except the batch of a batched shape.
Shape capacity_of(const Shape& shape);
Shape without_units(Shape shape);
// The last axis whose size is not 1, or -1 if there is none.
Index innermost_axis(const Shape& shape);
// The shape that two shapes of the same rank broadcast to.
Shape joint_shape(const Shape& a, const Shape& b);
// The axes in which `to` has size 1 and `from` has not.
Axes collapsed_axes(const Shape& from, const Shape& to);
Axes all_axes(Index rank);
// The order of axes that moves axis `from` to `to`.
Axes moving(Index rank, Index from, Index to);
Axes inverse(const Axes& permutation);
std::string to_string(const Shape& shape);

}  // namespace ingot::ir
