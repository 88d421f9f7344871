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
  static constexpr Index scratch_per_row = 2 * slots + 4;
};

// In the place of values that are all 1.
struct Ones {};

namespace detail {

template <class Shape>
using SparsePanels = Panels<typename Shape::Element, Shape::columns, chains_wanted>;

template <class T>
INGOT_INLINE const T* advance(const T* values, Index count) {
  return values + count;
}

INGOT_INLINE Ones advance(Ones ones, Index /*count*/) { return ones; }

// Rows that are listed and sorted together, so that their lists and their operands stay in cache.
template <class Shape>
inline constexpr Index sparse_stretch = most(1, least(512, (Index{1} << 30) / Shape::slots));

// Lists the positions in [begin, end) whose slots are not empty, and counts them.
INGOT_INLINE Index list_active(const std::int32_t* indices, Index begin, Index end, std::int32_t* positions) {
  Index count = 0;
  for (Index position = begin; position < end; ++position) {
    positions[count] = position;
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

// The active slots of a stretch of rows, and an order of the rows by how many each has: loops whose length
// seldom changes are predicted well.
struct ActiveSlots {
  std::int32_t* positions;
  std::int32_t* counts;
  std::int32_t* order;
};

template <Index Slots>
[[gnu::noinline]] void list_rows(const std::int32_t* indices, Index rows, ActiveSlots active) {
  for (Index row = 0; row < rows; ++row) {
    active.counts[row] = list_active(indices, row * Slots, (row + 1) * Slots, active.positions + row * Slots);
  }
  active.order[0] = 0;
  if (rows == 1) return;
  constexpr Index longest = least(Slots, 63);
  counting_sort<longest + 1>(
      rows, [](Index row) { return row; },
      [=](std::int32_t row) { return least(active.counts[row], longest); }, active.order);
}

template <class Shape, class Values, class Table, class Epilogue>
struct SparseProductTask {
  using T = typename Shape::Element;
  using Columns = SparsePanels<Shape>;

  template <int Width>
  INGOT_INLINE void sum_panel(Index first, const std::int32_t* positions, Index count, Index panel,
                              Vec<T>* sums) const {
    const std::int32_t* features = indices + first * Shape::slots;
    const auto weights = advance(values, first * Shape::slots);
    if constexpr (is_packed<Table>) {
      constexpr int pitch = round_up(Width, lanes<T>);
      const T* start = table.data + panel * Columns::width * Shape::features;
      sum_rows<pitch, 1>(
          positions, count, weights, [=](Index at) { return start + Index{features[at]} * pitch; }, sums);
    } else {
      const T* start = table.data + panel * Columns::width * Table::strides[1];
      sum_rows<Width, Table::strides[1]>(
          positions, count, weights, [=](Index at) { return start + features[at] * Table::strides[0]; },
          sums);
    }
  }

  // A packed panel stays in cache while all rows pass over it. A table in place is read in whole rows.
  INGOT_KERNEL static void run(Index /*rows*/, const Region& region, const void* operands) {
    const SparseProductTask task = *static_cast<const SparseProductTask*>(operands);
    std::int32_t* const scratch = task.scratch + region.rows.begin * Shape::scratch_per_row;
    for (Index first = region.rows.begin; first < region.rows.end; first += sparse_stretch<Shape>) {
      const Index rows = least(sparse_stretch<Shape>, region.rows.end - first);
      const ActiveSlots active{scratch + 2 * rows, scratch + rows, scratch};
      list_rows<Shape::slots>(task.indices + first * Shape::slots, rows, active);
      for (Index outer = 0; outer < (is_packed<Table> ? Columns::count : rows); ++outer) {
        for (Index inner = 0; inner < (is_packed<Table> ? rows : Columns::count); ++inner) {
          const Index panel = is_packed<Table> ? outer : inner;
          const Index row = active.order[is_packed<Table> ? inner : outer];
          const std::int32_t* positions = active.positions + row * Shape::slots;
          Vec<T> sums[Columns::vectors];
          if (Columns::is_whole(panel)) {
            task.template sum_panel<Columns::width>(first, positions, active.counts[row], panel, sums);
          } else {
            task.template sum_panel<Columns::last_width>(first, positions, active.counts[row], panel, sums);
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

// Sums, for each active feature, the rows of g that have it, and so touches each row of `out` once.
template <class Shape, class Values, class G, class Out>
struct SparseOuterTask {
  using T = typename Shape::Element;
  using Columns = SparsePanels<Shape>;

  INGOT_KERNEL static void run(Index /*rows*/, const Region& region, const void* operands) {
    const SparseOuterTask task = *static_cast<const SparseOuterTask*>(operands);
    const auto add = [&](auto at, auto sum) INGOT_INLINE_LAMBDA { at.add(task.out, sum); };
    each_run(task.indices, task.sorted, {0, task.count}, [&](Index feature, Range run) INGOT_INLINE_LAMBDA {
      for (Index panel = region.panels.begin; panel < region.panels.end; ++panel) {
        const T* start = task.g + panel * Columns::width * G::strides[1];
        const auto row_at = [=](std::uint32_t at) {
          return start + Index{at / std::uint32_t{Shape::slots}} * G::strides[0];
        };
        const std::int32_t* positions = task.sorted + run.begin;
        Vec<T> sums[Columns::vectors];
        if (Columns::is_whole(panel)) {
          sum_rows<Columns::width, G::strides[1]>(positions, run.end - run.begin, task.values, row_at, sums);
        } else {
          sum_rows<Columns::last_width, G::strides[1]>(positions, run.end - run.begin, task.values, row_at,
                                                       sums);
        }
        Columns::finish(site<lanes<T>>(feature, 0), panel, sums, add);
      }
    });
  }

  const std::int32_t* indices;
  Values values;
  const std::int32_t* sorted;
  Index count;
  const T* g;
  Out out;
};

template <class Shape, class Values>
using ValuesOf = std::conditional_t<std::is_same_v<Values, Ones>, Ones, const typename Shape::Element*>;

}  // namespace detail

// Packs a table with strides (feature, column), which pays when a batch touches most of it.
template <class Shape, class Table>
inline void pack_table(const Scope& scope, Table table, Packed<typename Shape::Element> packed) {
  using namespace detail;
  PackTask<typename Shape::Element, SparsePanels<Shape>, 1, walk_of<Axes<>>(nullptr),
           walk_of<Axes<Shape::features>>(Table::strides), Table::strides[1], 0>{table.data,
                                                                                 packed.data}(scope);
}

// Calls epilogue(at, sum) once for each vector of the result, at a site over (row, column). `table` is a View
// over (feature, column), or Packed. `scratch` has Shape::scratch_per_row elements for each row.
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

// out[indices[row, slot], column] += values[row, slot] * g[row, column].
template <class Shape, class Values, class G, class Out>
inline void sparse_outer(const Scope& scope, const std::int32_t* indices, Values values,
                         std::int32_t* scratch, G g, Out out) {
  using namespace detail;
  using Task = SparseOuterTask<Shape, ValuesOf<Shape, Values>, G, Out>;
  const Index rows = Shape::Rows::count(scope.rows);
  for (Index first = 0; first < rows; first += sparse_stretch<Shape>) {
    const Index slots = least(sparse_stretch<Shape>, rows - first) * Shape::slots;
    const std::int32_t* features = indices + first * Shape::slots;
    const Index count = list_active(features, 0, slots, scratch);
    const std::int32_t* sorted = sort_by_key<Shape::features>(features, count, scratch, scratch + slots);
    run_region(scope, count * ceil_div(Shape::columns, lanes<typename Shape::Element>),
               {{0, 1}, {0, 1}, {0, Task::Columns::count}}, 1,
               Task{features, advance(values, first * Shape::slots), sorted, count,
                    g.data + first * G::strides[0], out});
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
