// A kernel's axes, and how its operands lie along them. All of it is known at compile time, except the batch.
#pragma once

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// An extent of `batch * k` stands for k times the scope's rows.
inline constexpr Index batch = -1;

INGOT_INLINE constexpr Index resolve(Index extent, Index rows) {
  return extent < 0 ? -extent * rows : extent;
}

template <Index... Extents>
struct Axes {
  static constexpr int rank = sizeof...(Extents);
  static constexpr Index extents[rank + 1] = {Extents..., 1};  // one spare, as an array cannot be empty
  static constexpr Index extent = (Extents * ... * 1);  // of all axes as one; it too may be `batch * k`
  static constexpr bool dynamic = extent < 0;

  INGOT_INLINE static constexpr Index count(Index rows) { return resolve(extent, rows); }
};

// Memory, with one stride in elements for each axis of the kernel.
template <class T, Index... Strides>
struct View {
  static constexpr int rank = sizeof...(Strides);
  static constexpr Index strides[rank + 1] = {Strides..., 0};

  INGOT_INLINE constexpr View(T* pointer) : data(pointer) {}

  T* data;
};

// Reads as the offset that a view with these strides would read at, counted from `start`.
template <class T, Index... Strides>
struct Positions {
  INGOT_INLINE constexpr Positions(Index first) : start(first) {}

  Index start;
};

}  // namespace INGOT_ISA
}  // namespace ingot::rt
