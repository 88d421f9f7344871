// The gradient of a sparse product's table. Each active feature sums the rows that have it in registers, and
// so touches its row of the table once.
#pragma once

#include "ingot/kernels/large_outer.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class Shape, class Values, class G, class Out>
struct SparseOuterTask {
  using T = typename Shape::Element;
  using Columns = NarrowPanels<Shape>;
  static constexpr Index stretch = sparse_stretch<Shape>;
  static constexpr Index lookahead = 6;  // in features
  static constexpr Index line = 64 / sizeof(T);
  // Each row of g is read many times. That is slow where rows straddle cache lines or share a few sets.
  static constexpr bool copies_g = G::strides[1].fixed() != 1 || G::strides[0].fixed() % line != 0 ||
                                   G::strides[0].fixed() % (16 * line) == 0;
  using Term = TermFor<Values, stretch, (copies_g ? Columns::vectors * lanes<T> : G::strides[0].fixed())>;
  static_assert(Shape::outer_scratch >= 5 * Shape::slots + 1 + (narrow_panel_bytes + 64) / 4);

  // Threads take panels, and each needs the scratch of one stretch.
  INGOT_INLINE static Index shares(Index rows) { return most(1, least(rows / stretch, Columns::count)); }

  template <int Width>
  INGOT_INLINE auto panel_of_g(Range rows, Index column, T* room) const {
    const T* from = g + rows.begin * G::strides[0].fixed() + column * G::strides[1].fixed();
    if constexpr (copies_g) {
      constexpr int pitch = round_up(Width, lanes<T>);
      for (Index row = 0; row < rows.end - rows.begin; ++row)
        store_lanes<pitch>(room + row * pitch, load_lanes<pitch, Width, G::strides[1].fixed()>(
                                                   from + row * G::strides[0].fixed()));
      return View<const T, pitch, 1>(room);
    } else {
      return View<const T, G::strides[0].fixed(), 1>(from);
    }
  }

  template <int Width, class From>
  INGOT_INLINE void add_panel(const TermLists& lists, Range rows, From from, Index column) const {
    const auto to = table_panel<Shape, Width>(out, column);
    using To = decltype(to);
    const Index next = next_panel<Columns>(column);
    const G next_g = g + rows.begin * G::strides[0].fixed() + next * G::strides[1].fixed();
    const auto row_at = [=](std::uint32_t term) {
      if constexpr (std::is_same_v<Term, ByPosition>) {
        return from.data + row_of<Shape::slots>(term) * From::strides[0].fixed();
      } else {
        return from.data + Term::template offset<From::strides[0].fixed()>(term);
      }
    };
    lists.each([&](Index i, const std::int32_t* terms) INGOT_INLINE_LAMBDA {
      if (i < rows.end - rows.begin) prefetch_row<Columns::width>(next_g, i);
      if constexpr (fetches_next_panel<Shape, Out>) {
        prefetch_row<Columns::width>(table_panel<Shape, Columns::width>(out, next), lists.targets[i]);
      } else {
        prefetch_row<Width>(to, lists.targets[least(i + lookahead, lists.count - 1)]);
      }
      const View<T, To::strides[1].fixed()> row = to.data + lists.targets[i] * To::strides[0].fixed();
      sum_rows<T, Width, (copies_g ? From::strides[0].fixed() : Width), 1>(
          terms, advance(values, rows.begin * Shape::slots), row_at, site<lanes<T>>(0),
          [=](auto at, auto sum) INGOT_INLINE_LAMBDA { at.add(row, sum); });
    });
  }

  INGOT_INLINE void add_stretch(Range rows, Range panels, std::int32_t* own) const {
    const Index count = rows.end - rows.begin;
    const TermLists lists =
        list_by_feature<Shape::slots, Shape::features, Term>(indices + rows.begin * Shape::slots, count, own);
    const auto lists_end = reinterpret_cast<std::uintptr_t>(own + 5 * count * Shape::slots + 1);
    T* const room = reinterpret_cast<T*>((lists_end + 63) / 64 * 64);
    Columns::each(panels, [&]<int Width>(Index column) INGOT_INLINE_LAMBDA {
      add_panel<Width>(lists, rows, panel_of_g<Width>(rows, column, room), column);
    });
  }

  INGOT_KERNEL static void run(Sizes /*sizes*/, const Region& region, const void* operands) {
    const SparseOuterTask task = *static_cast<const SparseOuterTask*>(operands);
    const Index rows = task.row_count;
    const Range panels{Columns::count * region.stack.begin / shares(rows),
                       Columns::count * region.stack.end / shares(rows)};
    for (Index first = 0; first < rows; first += stretch) {
      task.add_stretch({first, least(first + stretch, rows)}, panels,
                       task.scratch + region.stack.begin * stretch * Shape::outer_scratch);
    }
  }

  Index row_count;
  const std::int32_t* indices;
  Values values;
  std::int32_t* scratch;
  const T* g;
  Out out;
};

// A few features go through all panels together, with vectors along whichever axis of the table is
// contiguous.
template <class Shape, class Table>
struct UnpackTask {
  using T = typename Shape::Element;
  template <int Width>
  using Loops = Nest<Axes<Shape::features, Width>, 0, 2, lanes<T>, (Table::strides[0].fixed() == 1 ? 0 : 1)>;

  INGOT_KERNEL static void run(Sizes /*sizes*/, const Region& region, const void* operands) {
    const UnpackTask task = *static_cast<const UnpackTask*>(operands);
    for (Index first = region.rows.begin; first < region.rows.end; first += lanes<T>) {
      const Range features{first, least(first + lanes<T>, region.rows.end)};
      NarrowPanels<Shape>::each(region.panels, [&]<int Width>(Index column) INGOT_INLINE_LAMBDA {
        const auto from = table_panel<Shape, Width>(task.packed, column);
        const auto to = table_panel<Shape, Width>(task.table, column);
        Loops<Width>::template walk<false, 0>(typename Loops<Width>::Origin{}, {}, features,
                                              [=](auto at)
                                                  INGOT_INLINE_LAMBDA { at.add(to, at.load(from)); });
      });
    }
  }

  Packed<const T> packed;
  Table table;
};

}  // namespace detail

// Adds a packed gradient to a table with strides (feature, column).
template <class Shape, class Table>
inline void unpack_table(const Scope& scope, Packed<const typename Shape::Element> packed, Table table) {
  using namespace detail;
  run_region(scope, 4 * Shape::features * ceil_div(Shape::columns, lanes<typename Shape::Element>),
             {{0, 1}, {0, Shape::features}, {0, NarrowPanels<Shape>::count}}, lanes<typename Shape::Element>,
             UnpackTask<Shape, Table>{packed, table});
}

// out[indices[row, slot], column] += values[row, slot] * g[row, column]. `out` is a View over (feature,
// column), or Packed. `scratch` has Shape::outer_scratch elements for each row.
template <class Shape, class Values, class G, class Out>
inline void sparse_outer(const Scope& scope, const std::int32_t* indices, Values values,
                         std::int32_t* scratch, G g, Out out) {
  using namespace detail;
  using Target = std::conditional_t<std::is_pointer_v<Out>, Packed<typename Shape::Element>, Out>;
  const Index rows = Shape::Rows::count(scope);
  if constexpr (is_large_outer<Shape, G, Target>()) {
    LargeOuterTask<Shape, ValuesOf<Shape, Values>, G, Target>{
        rows, indices, values, scratch, g.data, out}(scope);
  } else {
    using Task = SparseOuterTask<Shape, ValuesOf<Shape, Values>, G, Target>;
    run_region(scope, rows * Shape::slots * ceil_div(Shape::columns, lanes<typename Shape::Element>),
               {{0, Task::shares(rows)}, {0, 1}, {0, 1}}, 1,
               Task{rows, indices, values, scratch, g.data, out});
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
