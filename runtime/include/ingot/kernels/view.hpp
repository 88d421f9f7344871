// A kernel's axes, and how its operands lie along them.
#pragma once

#include <type_traits>

#include "ingot/kernels/size.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

template <auto... Extents>
struct Axes {
  static constexpr int rank = sizeof...(Extents);
  static constexpr Size extents[rank + 1] = {Extents..., 1};       // one spare, as an array cannot be empty
  static constexpr Size extent = (Size(1) * ... * Size(Extents));  // of all axes as one

  INGOT_INLINE static constexpr Index count([[maybe_unused]] Sizes sizes) {
    return (Index{1} * ... * resolve<Extents>(sizes));
  }
};

// One stride in elements for each axis of a kernel. Those that vary are held by value, so that they stay in
// registers.
template <auto... Strides>
struct Strided {
  static constexpr int rank = sizeof...(Strides);
  static constexpr Size strides[rank + 1] = {Strides..., 0};
  static constexpr bool is_fixed = !(Size(Strides).varies() || ...);

  INGOT_INLINE constexpr Strided() requires is_fixed {}
  INGOT_INLINE constexpr explicit Strided(Sizes sizes) requires(!is_fixed)
      : known_{resolve<Strides>(sizes)...} {}

  template <int Axis>
  [[nodiscard]] INGOT_INLINE constexpr Index stride() const {
    constexpr Size size = strides[Axis];
    if constexpr (size.varies()) {
      return known_[Axis];
    } else {
      return size.factor;
    }
  }

 private:
  struct Nothing {};

  [[no_unique_address]] std::conditional_t<is_fixed, Nothing, Index[rank + 1]> known_{};
};

// Memory at such strides.
template <class T, auto... Strides>
struct View : Strided<Strides...> {
  INGOT_INLINE constexpr View(T* pointer) : data(pointer) {}
  INGOT_INLINE constexpr View(T* pointer, Sizes sizes) : Strided<Strides...>(sizes), data(pointer) {}

  [[nodiscard]] INGOT_INLINE constexpr View moved_by(Index elements) const {
    View moved = *this;
    moved.data += elements;
    return moved;
  }

  T* data;
};

// In the place of an operand that a kernel can do without.
struct Absent {};

template <class Operand>
inline constexpr bool is_given = !std::is_same_v<Operand, Absent>;

// Reads as the offset that a view with these strides would read at, counted from `start`.
template <class T, auto... Strides>
struct Positions : Strided<Strides...> {
  INGOT_INLINE constexpr Positions(Index first) : start(first) {}
  INGOT_INLINE constexpr Positions(Index first, Sizes sizes) : Strided<Strides...>(sizes), start(first) {}

  Index start;
};

}  // namespace INGOT_ISA
}  // namespace ingot::rt
