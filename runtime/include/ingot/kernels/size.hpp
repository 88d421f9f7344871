// An extent or a stride of a kernel. It is a constant, or a constant times what only a call knows.
#pragma once

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// What a call knows: its rows, which are those of a tile within a tile loop, and a table of its other sizes.
struct Sizes {
  Index rows = 1;
  const Index* table = nullptr;
};

// As a template argument, an integer stands for a fixed Size.
struct Size {
  static constexpr int no_entry = -1;
  static constexpr int unresolvable = -2;  // a product of several that vary, which only serves for reasoning

  constexpr Size(Index constant = 0) : factor(constant) {}

  // An entry in the table of Sizes, which is never more than `largest`.
  static constexpr Size in_table(int entry, Index largest) {
    Size size = 1;
    size.entry = entry;
    size.largest = largest;
    return size;
  }

  [[nodiscard]] constexpr bool varies() const { return times_rows || entry != no_entry; }
  [[nodiscard]] constexpr bool is_multiple_of(Index step) const { return factor % step == 0; }
  // The size and its upper bound. Each is 0 where it is not known at compile time.
  [[nodiscard]] constexpr Index fixed() const { return varies() ? 0 : factor; }
  [[nodiscard]] constexpr Index most() const { return times_rows ? 0 : factor * largest; }

  friend constexpr bool operator==(const Size&, const Size&) = default;
  friend constexpr Size operator*(Size a, Size b) {
    if (a.factor == 0 || b.factor == 0) return 0;
    const bool clashes = (a.times_rows && b.times_rows) || (a.entry != no_entry && b.entry != no_entry);
    a.entry = clashes ? unresolvable : a.entry == no_entry ? b.entry : a.entry;
    a.times_rows = a.times_rows || b.times_rows;
    a.factor *= b.factor;
    a.largest = clashes ? 0 : a.largest * b.largest;
    return a;
  }

  Index factor;
  Index largest = 1;
  int entry = no_entry;
  bool times_rows = false;
};

inline constexpr Size batch = [] {
  Size rows = 1;
  rows.times_rows = true;
  return rows;
}();

template <auto Argument>
INGOT_INLINE constexpr Index resolve([[maybe_unused]] Sizes sizes) {
  constexpr Size size = Argument;
  static_assert(size.entry != Size::unresolvable);
  Index value = size.factor;
  if constexpr (size.times_rows) value *= sizes.rows;
  if constexpr (size.entry != Size::no_entry) value *= sizes.table[size.entry];
  return value;
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
