// Products with a sparse left operand, given as a few slots of feature indices for each row.
#pragma once

#include "ingot/kernels/microkernel.hpp"
#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/sort.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// C[row, column] = sum over slots of values[row, slot] * table[indices[row, slot], column]. -1 is an empty
// slot.
template <class T, Index RowsExtent, Index SlotCount, Index FeatureCount, Index ColumnCount>
struct Sparse {
  using Element = T;
  using Rows = Axes<RowsExtent>;
  static constexpr Index slots = SlotCount;
  static constexpr Index features = FeatureCount;
  static constexpr Index columns = ColumnCount;
  static constexpr Index product_scratch = kernel_sizes::sparse_product_scratch(slots);
  static constexpr Index outer_scratch = kernel_sizes::sparse_outer_scratch(slots);
};

// In the place of values that are all 1.
struct Ones {};

namespace detail {

template <class Shape>
using SparsePanels = Panels<typename Shape::Element, Shape::columns, chains_wanted>;

// A packed panel is narrow, so that the rows that are read most often stay in the first-level cache.
inline constexpr Index narrow_panel_bytes = 256;

template <class Shape>
using NarrowPanels = Panels<typename Shape::Element, Shape::columns,
                            least(chains_wanted, narrow_panel_bytes / register_bytes)>;

template <class T>
INGOT_INLINE const T* advance(const T* values, Index count) {
  return values + count;
}

INGOT_INLINE Ones advance(Ones ones, Index /*count*/) { return ones; }

// Rows that are listed and sorted together, so that their lists and their operands stay in cache.
template <class Shape>
inline constexpr Index sparse_stretch = most(1, least(256, (Index{1} << 30) / Shape::slots));

// Lists the slots in [begin, end) that are not empty, by feature or else by position, and counts them.
template <bool ByFeature>
INGOT_INLINE Index list_active(const std::int32_t* indices, Index begin, Index end, std::int32_t* list) {
  constexpr int step = lanes<std::int32_t>;
  Index count = 0;
  Index position = begin;
  for (; position + step <= end; position += step) {
    const auto features = load_lanes<step>(indices + position);
    const auto items =
        ByFeature ? features : iota<std::int32_t, step>() + static_cast<std::int32_t>(position);
    count += keep_nonnegative(features.part[0], items.part[0], list + count);
  }
  for (; position < end; ++position) {
    list[count] = ByFeature ? indices[position] : position;
    count += static_cast<Index>(indices[position] >= 0);
  }
  return count;
}

// Vector number `v` of a row's `Width` columns.
template <int Width, Index ColumnStride, class T>
INGOT_INLINE Vec<T> load_panel(const T* row, int v) {
  constexpr int last = ceil_div(Width, lanes<T>) - 1;
  const T* from = row + v * lanes<T> * ColumnStride;
  return v < last ? load_lanes<lanes<T>, lanes<T>, ColumnStride>(from)
                  : load_lanes<lanes<T>, Width - last * lanes<T>, ColumnStride>(from);
}

// The sum over some positions of values[position] times the `Width` columns at row_at(position).
template <int Width, Index ColumnStride, class T, class Values, class RowAt>
INGOT_INLINE void sum_rows(const std::int32_t* positions, Index count, Values values, const RowAt& row_at,
                           Vec<T>* out) {
  constexpr int vectors = ceil_div(Width, lanes<T>);
  Vec<T> sums[vectors];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) sums[v] = T{0};
  for (Index i = 0; i < count; ++i) {
    const T* row = row_at(positions[i]);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      const Vec<T> term = load_panel<Width, ColumnStride>(row, v);
      if constexpr (std::is_same_v<Values, Ones>) {
        sums[v] = sums[v] + term;
      } else {
        sums[v] = multiply_add<T>(sums[v], values[positions[i]], term);
      }
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) out[v] = sums[v];
}

// Orders some loops by their number of turns: a length that seldom changes is predicted well.
template <Index Longest, class Length>
INGOT_INLINE void order_by_length(Index count, const Length& length, std::int32_t* order) {
  constexpr Index last = least(Longest, 63);
  order[0] = 0;
  if (count == 1) return;
  counting_sort<last + 1>(
      count, [](Index i) { return i; }, [&](std::int32_t i) { return least(length(i), last); }, order);
}

// The active slots of a stretch of rows.
struct ActiveSlots {
  std::int32_t* lists;
  std::int32_t* counts;
  std::int32_t* order;
};

template <Index Slots, bool ByFeature>
[[gnu::noinline]] void list_rows(const std::int32_t* indices, Index rows, ActiveSlots active) {
  for (Index row = 0; row < rows; ++row) {
    active.counts[row] =
        list_active<ByFeature>(indices, row * Slots, (row + 1) * Slots, active.lists + row * Slots);
  }
  order_by_length<Slots>(
      rows, [=](Index row) { return active.counts[row]; }, active.order);
}

template <class Shape, class Values, class Table, class Epilogue>
struct SparseProductTask {
  using T = typename Shape::Element;
  using Columns = std::conditional_t<is_packed<Table>, NarrowPanels<Shape>, SparsePanels<Shape>>;
  static constexpr bool by_feature = std::is_same_v<Values, Ones>;  // else a position also finds the value

  template <int Width>
  INGOT_INLINE void sum_panel(Index first, const std::int32_t* list, Index count, Index panel,
                              Vec<T>* sums) const {
    const auto feature = [features = indices + first * Shape::slots](Index item) {
      return by_feature ? item : features[item];
    };
    const auto weights = advance(values, first * Shape::slots);
    if constexpr (is_packed<Table>) {
      constexpr int pitch = round_up(Width, lanes<T>);
      const T* start = table.data + panel * Columns::width * Shape::features;
      sum_rows<pitch, 1>(
          list, count, weights, [=](Index item) { return start + feature(item) * pitch; }, sums);
    } else {
      const T* start = table.data + panel * Columns::width * Table::strides[1];
      sum_rows<Width, Table::strides[1]>(
          list, count, weights, [=](Index item) { return start + feature(item) * Table::strides[0]; }, sums);
    }
  }

  // A packed panel stays in cache while all rows pass over it. A table in place is read in whole rows.
  INGOT_KERNEL static void run(Index /*rows*/, const Region& region, const void* operands) {
    const SparseProductTask task = *static_cast<const SparseProductTask*>(operands);
    std::int32_t* const scratch = task.scratch + region.rows.begin * Shape::product_scratch;
    for (Index first = region.rows.begin; first < region.rows.end; first += sparse_stretch<Shape>) {
      const Index rows = least(sparse_stretch<Shape>, region.rows.end - first);
      const ActiveSlots active{scratch + 2 * rows, scratch + rows, scratch};
      list_rows<Shape::slots, by_feature>(task.indices + first * Shape::slots, rows, active);
      for (Index outer = 0; outer < (is_packed<Table> ? Columns::count : rows); ++outer) {
        for (Index inner = 0; inner < (is_packed<Table> ? rows : Columns::count); ++inner) {
          const Index panel = is_packed<Table> ? outer : inner;
          const Index row = active.order[is_packed<Table> ? inner : outer];
          const std::int32_t* list = active.lists + row * Shape::slots;
          Vec<T> sums[Columns::vectors];
          if (Columns::is_whole(panel)) {
            task.template sum_panel<Columns::width>(first, list, active.counts[row], panel, sums);
          } else {
            task.template sum_panel<Columns::last_width>(first, list, active.counts[row], panel, sums);
          }
          Columns::finish(site<lanes<T>>(first + row, 0), panel, sums, task.epilogue);
        }
      }
    }
  }

  const std::int32_t* indices;
  Values values;
  std::int32_t* scratch;
  Table table;
  Epilogue epilogue;
};

template <class Shape, class Values>
using ValuesOf = std::conditional_t<std::is_same_v<Values, Ones>, Ones, const typename Shape::Element*>;

}  // namespace detail

// Packs a table with strides (feature, column), which pays when a batch touches most of it.
template <class Shape, class Table>
inline void pack_table(const Scope& scope, Table table, Packed<typename Shape::Element> packed) {
  using namespace detail;
  PackTask<typename Shape::Element, NarrowPanels<Shape>, 1, walk_of<Axes<>>(nullptr),
           walk_of<Axes<Shape::features>>(Table::strides), Table::strides[1], 0>{table.data,
                                                                                 packed.data}(scope);
}

// Calls epilogue(at, sum) once for each vector of the result, at a site over (row, column). `table` is a View
// over (feature, column), or Packed. `scratch` has Shape::product_scratch elements for each row.
template <class Shape, class Values, class Table, class Epilogue>
inline void sparse_product(const Scope& scope, const std::int32_t* indices, Values values,
                           std::int32_t* scratch, Table table, const Epilogue& epilogue) {
  using namespace detail;
  using T = typename Shape::Element;
  using Source = std::conditional_t<std::is_pointer_v<Table>, Packed<const T>, Table>;
  const Index rows = Shape::Rows::count(scope.rows);
  run_region(scope, rows * Shape::slots * ceil_div(Shape::columns, lanes<T>), {{0, 1}, {0, rows}, {0, 1}}, 1,
             SparseProductTask<Shape, ValuesOf<Shape, Values>, Source, Epilogue>{indices, values, scratch,
                                                                                 table, epilogue});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
