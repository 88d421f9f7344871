// Products with a sparse left operand, given as a few slots of feature indices for each row.
#pragma once

#include <span>

#include "ingot/kernels/blocking.hpp"
#include "ingot/kernels/convert.hpp"
#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/prefetch.hpp"
#include "ingot/kernels/sparse_lists.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// C[row, column] = sum over slots of values[row, slot] * table[indices[row, slot], column]. -1 is an empty
// slot. T is the type of the sums. A table of a narrower type is widened as its rows are loaded.
template <class T, auto RowsExtent, Index SlotCount, Index FeatureCount, Index ColumnCount>
struct Sparse {
  using Element = T;
  using Rows = Axes<RowsExtent>;
  static constexpr Index slots = SlotCount;
  static constexpr Index features = FeatureCount;
  static constexpr Index columns = ColumnCount;
  static constexpr Index product_scratch = kernel_sizes::sparse_product_scratch(slots);
  static constexpr Index outer_scratch = kernel_sizes::sparse_outer_scratch(slots);
};

namespace detail {

template <class Shape>
using SparsePanels = Panels<typename Shape::Element, Shape::columns, chains_wanted>;

// A packed panel is narrow, so that the rows that are read most often stay in the first-level cache.
inline constexpr Index narrow_panel_bytes = 256;

template <class Shape>
using NarrowPanels = Panels<typename Shape::Element, Shape::columns,
                            least(chains_wanted, narrow_panel_bytes / register_bytes)>;

// The `Width` columns of a table from `column` on, as a View over (feature, column).
template <class Shape, int Width, class T>
INGOT_INLINE auto table_panel(Packed<T> table, Index column) {
  return View<T, round_up(Width, lanes<typename Shape::Element>), 1>(table.data + column * Shape::features);
}

template <class Shape, int Width, class T, auto FeatureStride, auto ColumnStride>
INGOT_INLINE auto table_panel(View<T, FeatureStride, ColumnStride> table, Index column) {
  return decltype(table)(table.data + column * ColumnStride);
}

// Whether the second-level cache has room for the next panel of a packed table beside the present one.
template <class Shape, class Table>
inline constexpr bool fetches_next_panel = (Shape::features <= panel_bytes / narrow_panel_bytes) &&
                                           (NarrowPanels<Shape>::count > 1) && is_packed<Table>;

// The first column of the next whole panel. After the last comes the first, for the next tile.
template <class Columns>
INGOT_INLINE Index next_panel(Index column) {
  return column + 2 * Columns::width <= Columns::columns ? column + Columns::width : 0;
}

template <class T>
INGOT_INLINE const T* advance(const T* values, Index count) {
  return values + count;
}

INGOT_INLINE Absent advance(Absent ones, Index /*count*/) { return ones; }

// Rows that are listed and sorted together, few enough that their lists and their operands stay in cache.
template <class Shape>
inline constexpr Index sparse_stretch = most(1, least(256, (Index{1} << 30) / Shape::slots));

template <class Values, Index Rows, Index Stride>
using TermFor = std::conditional_t<std::is_same_v<Values, Absent>, ByOffset<Rows, Stride>, ByPosition>;

template <class Table>
using ElementOf = std::remove_cvref_t<decltype(*std::declval<Table>().data)>;

// Vector number `v` of a row's `Width` columns, as T.
template <class T, int Width, Index ColumnStride, class Element>
INGOT_INLINE Vec<T> load_panel(const Element* row, int v) {
  constexpr int last = ceil_div(Width, lanes<T>) - 1;
  const Element* from = row + v * lanes<T> * ColumnStride;
  return v < last ? convert<T>(load_lanes<lanes<T>, lanes<T>, ColumnStride>(from))
                  : convert<T>(load_lanes<lanes<T>, Width - last * lanes<T>, ColumnStride>(from));
}

// Takes one list of `terms`, and sums values[term] times the `Width` columns at row_at(term). The sums go
// straight from their registers to the epilogue, from the site `at` on. Padding may make more columns
// `Readable`, which saves masking the last load.
template <class T, int Width, int Readable, Index ColumnStride, class Values, class RowAt, class At,
          class Epilogue>
INGOT_INLINE void sum_rows(const std::int32_t* terms, Values values, const RowAt& row_at, At at,
                           const Epilogue& epilogue) {
  constexpr int vectors = ceil_div(Width, lanes<T>);
  Vec<T> sums[vectors];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) sums[v] = T{0};
  for (const std::int32_t term : std::span(terms + 1, *terms)) {
    const auto* row = row_at(term);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      const Vec<T> part = load_panel<T, Readable, ColumnStride>(row, v);
      if constexpr (std::is_same_v<Values, Absent>) {
        sums[v] = sums[v] + part;
      } else {
        sums[v] = fma(values[term], part, sums[v]);
      }
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < Width / lanes<T>; ++v, at.index[At::vector_axis] += lanes<T>) epilogue(at, sums[v]);
  if constexpr (Width % lanes<T> != 0) epilogue(at.template covering<Width % lanes<T>>(), sums[vectors - 1]);
}

template <class Shape, class Values, class Table, class Epilogue>
struct SparseProductTask {
  using T = typename Shape::Element;
  using Columns = std::conditional_t<is_packed<Table>, NarrowPanels<Shape>, SparsePanels<Shape>>;
  template <int Width>
  using Panel = decltype(table_panel<Shape, Width>(std::declval<Table>(), 0));
  using Term = TermFor<Values, Shape::features, Panel<Columns::width>::strides[0].fixed()>;

  template <int Width>
  INGOT_INLINE void sum_panel(Index first, const std::int32_t* terms, Index row, Index column) const {
    constexpr Index stride = Panel<Width>::strides[0].fixed();
    const auto* const start = table_panel<Shape, Width>(table, column).data;
    const auto row_at = [&](std::int32_t term) {
      if constexpr (std::is_same_v<Term, ByPosition>) {
        return start + indices[first * Shape::slots + term] * stride;
      } else {
        return start + Term::template offset<stride>(term);
      }
    };
    sum_rows<T, Width, (is_packed<Table> ? stride : Width), Panel<Width>::strides[1].fixed()>(
        terms, advance(values, first * Shape::slots), row_at, site<lanes<T>>(first + row, column), epilogue);
  }

  // Fetching the next panel pays where the table is far larger than the cache.
  static constexpr bool fetches =
      fetches_next_panel<Shape, Table> &&
      Shape::features * Shape::columns * Index{sizeof(ElementOf<Table>)} > 8 * panel_bytes;

  // Lists the features that any of the rows has, and counts them. A few rows would not repay that.
  INGOT_INLINE Index list_features(Index first, Index rows, std::uint16_t* features) const {
    if (!fetches || rows * Shape::slots < 2 * Shape::features) return 0;
    bool is_there[fetches ? 1 + Shape::features : 1]{};
    for (const std::int32_t index : std::span(indices + first * Shape::slots, rows * Shape::slots))
      is_there[1 + index] = true;
    Index count = 0;
    for (Index feature = 0; feature < Shape::features; ++feature) {
      features[count] = static_cast<std::uint16_t>(feature);
      count += is_there[1 + feature] ? 1 : 0;
    }
    return count;
  }

  // A packed panel stays in cache while all rows pass over it. A table in place is read in whole rows.
  INGOT_INLINE void sum_stretch(Index first, const TermLists& lists) const {
    constexpr Range panels{0, Columns::count};
    if constexpr (is_packed<Table>) {
      std::uint16_t features[fetches ? Shape::features : 1];
      const Index count = list_features(first, lists.count, features),
                  share = ceil_div(count, most(1, lists.count));
      Columns::each(panels, [&]<int Width>(Index column) INGOT_INLINE_LAMBDA {
        const auto next = table_panel<Shape, Columns::width>(table, next_panel<Columns>(column));
        lists.each([&](Index i, const std::int32_t* terms) INGOT_INLINE_LAMBDA {
          for (Index k = i * share; fetches && k < least((i + 1) * share, count); ++k)
            prefetch_row<Columns::width>(next, features[k]);
          sum_panel<Width>(first, terms, lists.targets[i], column);
        });
      });
    } else {
      lists.each([&](Index i, const std::int32_t* terms) INGOT_INLINE_LAMBDA {
        Columns::each(panels, [&]<int Width>(Index column) INGOT_INLINE_LAMBDA {
          sum_panel<Width>(first, terms, lists.targets[i], column);
        });
      });
    }
  }

  INGOT_KERNEL static void run(Sizes /*sizes*/, const Region& region, const void* operands) {
    const SparseProductTask task = *static_cast<const SparseProductTask*>(operands);
    std::int32_t* const scratch = task.scratch + region.rows.begin * Shape::product_scratch;
    for (Index first = region.rows.begin; first < region.rows.end; first += sparse_stretch<Shape>) {
      const Index rows = least(sparse_stretch<Shape>, region.rows.end - first);
      const TermLists lists =
          list_by_row<Shape::slots, Term>(task.indices + first * Shape::slots, rows, scratch);
      task.sum_stretch(first, lists);
    }
  }

  const std::int32_t* indices;
  Values values;
  std::int32_t* scratch;
  Table table;
  Epilogue epilogue;
};

template <class Shape, class Values>
using ValuesOf = std::conditional_t<std::is_same_v<Values, Absent>, Absent, const typename Shape::Element*>;

}  // namespace detail

// Packs a table with strides (feature, column), which pays when a batch touches most of it.
template <class Shape, class Table>
inline void pack_table(const Scope& scope, Table table, Packed<detail::ElementOf<Table>> packed) {
  using namespace detail;
  PackTask<ElementOf<Table>, NarrowPanels<Shape>, 1, walk_of<Axes<>>(nullptr),
           walk_of<Axes<Shape::features>>(Table::strides), Table::strides[1]>{table.data, packed.data}(scope);
}

// Calls epilogue(at, sum) once for each vector of the result, at a site over (row, column). `table` is a View
// over (feature, column), or Packed. `scratch` has Shape::product_scratch elements for each row.
template <class Shape, class Values, class Table, class Epilogue>
inline void sparse_product(const Scope& scope, const std::int32_t* indices, Values values,
                           std::int32_t* scratch, Table table, const Epilogue& epilogue) {
  using namespace detail;
  using T = typename Shape::Element;
  using Source =
      std::conditional_t<std::is_pointer_v<Table>, Packed<const std::remove_pointer_t<Table>>, Table>;
  const Index rows = Shape::Rows::count(scope);
  run_region(scope, rows * Shape::slots * ceil_div(Shape::columns, lanes<T>), {{0, 1}, {0, rows}, {0, 1}}, 1,
             SparseProductTask<Shape, ValuesOf<Shape, Values>, Source, Epilogue>{indices, values, scratch,
                                                                                 table, epilogue});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
