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

// Like update_panel, for fixed numbers of features, none of them -1. One loop covers all columns, so each
// row's address is computed once.
template <int Added, int Removed, int Width, class T, class Element, auto RowStride, auto One>
INGOT_INLINE void update_by_few(View<const Element, RowStride, One> table, const T* parent,
                                FeatureChange change, T* child) {
  static_assert(One == 1, "a strided table is packed");
  const Element* rows[Added + Removed];
#pragma GCC unroll 4
  for (int i = 0; i < Added + Removed; ++i)
    rows[i] = table.data + (i < Added ? change.added[i] : change.removed[i - Added]) * RowStride;
  const auto update = [&]<int Live>() INGOT_INLINE_LAMBDA {
#pragma GCC unroll 8
    for (int v = 0; v < (Live + lanes<T> - 1) / lanes<T>; ++v) {
      Vec<T> sum = load_panel<T, Live, 1>(parent, v);
#pragma GCC unroll 4
      for (int i = 0; i < Added + Removed; ++i) {
        const Vec<T> term = load_panel<T, Live, 1>(rows[i], v);
        sum = i < Added ? sum + term : sum - term;
      }
      if (v < Live / lanes<T>) store_lanes<lanes<T>>(child + v * lanes<T>, sum);
      if constexpr (Live % lanes<T> != 0) {
        if (v == Live / lanes<T>) store_lanes<Live % lanes<T>>(child + v * lanes<T>, sum);
      }
    }
  };
  constexpr int step = 8 * lanes<T>;
  for (int turn = 0; turn < Width / step; ++turn, parent += step, child += step) {
    update.template operator()<step>();
#pragma GCC unroll 4
    for (const Element*& row : rows) row = without_index(row + step);
  }
  if constexpr (Width % step != 0) update.template operator()<Width % step>();
}

}  // namespace detail

// Whether each feature is -1 or below `count`.
INGOT_INLINE bool in_range(std::span<const std::int32_t> features, Index count) {
  for (const std::int32_t feature : features) {
    if (feature < -1 || feature >= count) return false;
  }
  return true;
}

// child = parent + the added rows - the removed rows, in one pass. `child` may be `parent`. `table` is a View
// over (feature, column), or Packed.
template <class Shape, class Table, class T>
INGOT_INLINE void sparse_update(Table table, const T* parent, FeatureChange change, T* child) {
  // The commonest changes get unrolled code: a chess move shifts one piece, and may take another.
  if constexpr (!detail::is_packed<Table> && Shape::columns > 1) {
    if (change.added.size() == 1 && !change.removed.empty() && change.removed.size() <= 2 &&
        (change.added[0] | change.removed.front() | change.removed.back()) >= 0) {
      return change.removed.size() == 1
                 ? detail::update_by_few<1, 1, Shape::columns>(table, parent, change, child)
                 : detail::update_by_few<1, 2, Shape::columns>(table, parent, change, child);
    }
  }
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
