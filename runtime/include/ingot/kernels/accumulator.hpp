// Sums of a table's rows, which are kept from call to call and changed a few rows at a time.
#pragma once

#include "ingot/generated.hpp"
#include "ingot/kernels/sparse.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// `Width` columns stay in registers while all the rows pass over them.
template <int Width, class T, class Element, auto RowStride, auto ColumnStride>
INGOT_INLINE void update_panel(View<const Element, RowStride, ColumnStride> table, const T* parent,
                               FeatureChange change, T* child) {
  constexpr int vectors = ceil_div(Width, lanes<T>);
  Vec<T> sums[vectors];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) sums[v] = load_panel<T, Width, 1>(parent, v);
  for (const std::int32_t feature : change.added) {
    if (feature < 0) continue;
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v)
      sums[v] = sums[v] + load_panel<T, Width, ColumnStride>(table.data + feature * RowStride, v);
  }
  for (const std::int32_t feature : change.removed) {
    if (feature < 0) continue;
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v)
      sums[v] = sums[v] - load_panel<T, Width, ColumnStride>(table.data + feature * RowStride, v);
  }
#pragma GCC unroll 8
  for (int v = 0; v + 1 < vectors; ++v) store_lanes<lanes<T>>(child + v * lanes<T>, sums[v]);
  store_lanes<Width - (vectors - 1) * lanes<T>>(child + (vectors - 1) * lanes<T>, sums[vectors - 1]);
}

}  // namespace detail

// Whether each feature is -1 or below `count`.
INGOT_INLINE bool in_range(std::span<const std::int32_t> features, Index count) {
  for (const std::int32_t feature : features) {
    if (feature < -1 || feature >= count) return false;
  }
  return true;
}

// child = parent + the added rows - the removed rows, in one pass. They may be the same. `table` is a View
// over (feature, column), or Packed.
template <class Shape, class Table, class T>
INGOT_INLINE void sparse_update(Table table, const T* parent, FeatureChange change, T* child) {
  using Columns =
      std::conditional_t<detail::is_packed<Table>, detail::NarrowPanels<Shape>, detail::SparsePanels<Shape>>;
  Columns::each({0, Columns::count}, [&]<int Width>(Index column) INGOT_INLINE_LAMBDA {
    detail::update_panel<Width>(detail::table_panel<Shape, Width>(table, column), parent + column, change,
                                child + column);
  });
}

// The sums that lie `offset` bytes into a generated accumulator.
template <class T, class Accumulator>
INGOT_INLINE auto* sums_in(Accumulator* accumulator, Index offset = 0) {
  using Element = std::conditional_t<std::is_const_v<Accumulator>, const T, T>;
  return reinterpret_cast<Element*>(accumulator) + offset / Index{sizeof(T)};
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
