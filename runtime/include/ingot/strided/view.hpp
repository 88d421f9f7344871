// A tensor in the caller's memory, with a shape and signed strides that are known only at run time.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "ingot/tensor_info.hpp"

namespace ingot::strided {

// One number for each axis. It remembers a count above max_rank, which the kernels then refuse.
class PerAxis {
 public:
  constexpr PerAxis() = default;
  constexpr PerAxis(std::initializer_list<Index> values)
      : PerAxis(std::span<const Index>(values.begin(), values.size())) {}
  constexpr PerAxis(std::span<const Index> values) : rank_(static_cast<int>(values.size())) {
    for (int axis = 0; axis < rank_ && axis < max_rank; ++axis) values_[axis] = values[axis];
  }

  [[nodiscard]] constexpr int rank() const { return rank_; }
  constexpr Index operator[](int axis) const { return values_[axis]; }
  constexpr Index& operator[](int axis) { return values_[axis]; }

 private:
  std::array<Index, max_rank> values_{};
  int rank_ = 0;
};

constexpr PerAxis row_major_strides(const PerAxis& shape) {
  PerAxis strides = shape;
  if (shape.rank() > max_rank) return strides;
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

// `data` points at the element whose indices are all 0. Strides count elements.
template <class T>
struct View {
  constexpr View(T* first, const PerAxis& extents) : View(first, extents, row_major_strides(extents)) {}
  constexpr View(T* first, const PerAxis& extents, const PerAxis& steps)
      : data(first), shape(extents), strides(steps) {}

  T* data;
  PerAxis shape;
  PerAxis strides;
};

}  // namespace ingot::strided
