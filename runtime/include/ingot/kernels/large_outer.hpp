// The gradient of a table that is far larger than the cache. Each feature's row is read and written whole,
// and threads take different features, so the sums are the same for any number of them.
#pragma once

#include "ingot/kernels/sparse.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class Shape, class Values, class G, class Out>
struct LargeOuterTask {
  using T = typename Shape::Element;
  using Columns = SparsePanels<Shape>;
  static constexpr Index stretch = sparse_stretch<Shape>;
  static constexpr Index row_stride = G::strides[0].fixed();
  using Term = TermFor<Values, stretch, row_stride>;

  // Each stretch of rows has a part of the scratch, which starts with its TermLists.
  [[nodiscard]] INGOT_INLINE std::int32_t* scratch_of(Index number) const {
    return scratch + number * stretch * Shape::outer_scratch;
  }

  INGOT_KERNEL static void list(const LargeOuterTask& task, Range stretches) {
    static_assert(Shape::outer_scratch >= 5 * Shape::slots + 1 + Index{sizeof(TermLists)});
    for (Index i = stretches.begin; i < stretches.end; ++i) {
      const TermLists lists = list_by_feature<Shape::slots, Shape::features, Term>(
          task.indices + i * stretch * Shape::slots, least(stretch, task.rows - i * stretch),
          task.scratch_of(i) + sizeof(TermLists));
      __builtin_memcpy(task.scratch_of(i), &lists, sizeof lists);
    }
  }

  // Neighbouring features often come together, so a hash deals them out.
  INGOT_INLINE static int owner(std::uint32_t feature, int parts) {
    return static_cast<int>(std::uint64_t{feature * 0x9E3779B9U} * parts >> 32U);
  }

  INGOT_KERNEL static void add(const LargeOuterTask& shared, int part, int parts) {
    const LargeOuterTask task = shared;  // a copy keeps its pointers in registers
    for (Index first = 0; first < task.rows; first += stretch) {
      TermLists lists{};
      __builtin_memcpy(&lists, task.scratch_of(first / stretch), sizeof lists);
      lists.each([&](Index i, const std::int32_t* terms) INGOT_INLINE_LAMBDA {
        if (owner(lists.targets[i], parts) != part) return;
        Index next = i + 1;
        while (next < lists.count && owner(lists.targets[next], parts) != part) ++next;
        task.add_row(first, terms, lists.targets[i], lists.targets[next < lists.count ? next : i]);
      });
    }
  }

  INGOT_INLINE void add_row(Index first, const std::int32_t* terms, Index feature, Index next_feature) const {
    Columns::each({0, Columns::count}, [&]<int Width>(Index column) INGOT_INLINE_LAMBDA {
      const auto to = table_panel<Shape, Width>(out, column);
      prefetch_row<Width>(to, next_feature);
      const auto row_at = [from = g + first * row_stride + column](std::uint32_t term) {
        if constexpr (std::is_same_v<Term, ByPosition>) {
          return from + row_of<Shape::slots>(term) * row_stride;
        } else {
          return from + Term::template offset<row_stride>(term);
        }
      };
      const View<T, 1> row = to.data + feature * Out::strides[0].fixed();
      sum_rows<T, Width, Width, 1>(terms, advance(values, first * Shape::slots), row_at, site<lanes<T>>(0),
                                   [=](auto at, auto sum) INGOT_INLINE_LAMBDA { at.add(row, sum); });
    });
  }

  INGOT_INLINE void operator()(const Scope& scope) const {
    const Index steps = rows * Shape::slots * ceil_div(Shape::columns, lanes<T>),
                stretches = ceil_div(rows, stretch);
    const int parts = static_cast<int>(most(1, least(scope.threads.count, steps / steps_per_thread)));
    const int listers = static_cast<int>(most(1, least(parts, stretches)));
    parallel(scope.threads, listers, [&](int part) {
      list(*this, {stretches * part / listers, stretches * (part + 1) / listers});
    });
    parallel(scope.threads, parts, [&](int part) { add(*this, part, parts); });
  }

  Index rows;
  const std::int32_t* indices;
  Values values;
  std::int32_t* scratch;
  const T* g;
  Out out;
};

template <class Shape, class G, class Out>
constexpr bool is_large_outer() {
  if constexpr (is_packed<Out>) {
    return false;
  } else {
    return G::strides[1] == 1 && Out::strides[1] == 1 && G::strides[0].fixed() > 0 &&
           Shape::features * Shape::columns * Index{sizeof(typename Shape::Element)} >=
               kernel_sizes::large_table;
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
