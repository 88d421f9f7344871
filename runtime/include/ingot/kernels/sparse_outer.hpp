// The gradient of a sparse product's table. Each active feature sums the rows that have it in registers, and
// so touches its row of the table once.
#pragma once

#include "ingot/kernels/sparse.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The active slots of a stretch of rows, in runs of one feature.
struct FeatureRuns {
  const std::int32_t* positions;
  const std::int32_t* starts;  // of each run, and the end of the last
  const std::int32_t* order;
  Index count;
};

// `scratch` has 3 * slots + 1 elements.
template <Index Features>
[[gnu::noinline]] FeatureRuns list_runs(const std::int32_t* indices, Index slots, std::int32_t* scratch) {
  const Index active = list_active<false>(indices, 0, slots, scratch);
  const std::int32_t* sorted = sort_by_key<Features>(indices, active, scratch, scratch + slots);
  std::int32_t* const order = sorted == scratch ? scratch + slots : scratch;
  std::int32_t* const starts = scratch + 2 * slots;
  Index runs = 0;
  for (Index i = 0, previous = -1; i < active; ++i) {
    const Index feature = indices[sorted[i]];
    starts[runs] = i;
    runs += static_cast<Index>(feature != previous);
    previous = feature;
  }
  starts[runs] = active;
  order_by_length<INT32_MAX>(
      runs, [=](Index run) { return starts[run + 1] - starts[run]; }, order);
  return {sorted, starts, order, runs};
}

template <class Shape, class Values, class G, class Out>
struct SparseOuterTask {
  using T = typename Shape::Element;
  using Columns = NarrowPanels<Shape>;
  static constexpr Index stretch = sparse_stretch<Shape>;
  static constexpr Index lookahead = 6;  // in runs
  static constexpr Index pitch = Columns::vectors * lanes<T>;
  static_assert(Shape::outer_scratch >= 3 * Shape::slots + 1 + (narrow_panel_bytes + 64) / 4);

  // Threads take panels, and each needs the scratch of one stretch.
  INGOT_INLINE static Index shares(Index rows) { return most(1, least(rows / stretch, Columns::count)); }

  // Rows of g are often a power of two apart, and would then evict each other from the cache.
  template <int Width>
  INGOT_INLINE void copy_panel(Range rows, Index panel, T* copy) const {
    for (Index row = rows.begin; row < rows.end; ++row, copy += pitch) {
      const T* from = g + row * G::strides[0] + panel * Columns::width * G::strides[1];
      store_lanes<pitch>(copy, load_lanes<pitch, Width, G::strides[1]>(from));
    }
  }

  INGOT_INLINE void prefetch_panel(Index feature, Index panel) const {
#pragma GCC unroll 4
    for (Index column = 0; column < Columns::last_width; column += 64 / sizeof(T)) {
      __builtin_prefetch(
          out.data + feature * Out::strides[0] + (panel * Columns::width + column) * Out::strides[1], 1);
    }
  }

  INGOT_INLINE void add_stretch(Range rows, Range panels, std::int32_t* own) const {
    const Index slots = (rows.end - rows.begin) * Shape::slots;
    const std::int32_t* features = indices + rows.begin * Shape::slots;
    const FeatureRuns runs = list_runs<Shape::features>(features, slots, own);
    T* const copy =
        reinterpret_cast<T*>((reinterpret_cast<std::uintptr_t>(own + 3 * slots + 1) + 63) / 64 * 64);
    const auto row_at = [=](std::uint32_t position) {
      return copy + Index{position / std::uint32_t{Shape::slots}} * pitch;
    };
    const auto add = [&](auto at, auto sum) INGOT_INLINE_LAMBDA { at.add(out, sum); };

    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      Columns::is_whole(panel) ? copy_panel<Columns::width>(rows, panel, copy)
                               : copy_panel<Columns::last_width>(rows, panel, copy);
      for (Index i = 0; i < runs.count; ++i) {
        const std::int32_t* start = runs.starts + runs.order[i];
        const std::int32_t* positions = runs.positions + start[0];
        const Index later = runs.starts[runs.order[least(i + lookahead, runs.count - 1)]];
        prefetch_panel(features[runs.positions[later]], panel);
        Vec<T> sums[Columns::vectors];
        sum_rows<pitch, 1>(positions, start[1] - start[0], advance(values, rows.begin * Shape::slots), row_at,
                           sums);
        Columns::finish(site<lanes<T>>(features[*positions], 0), panel, sums, add);
      }
    }
  }

  INGOT_KERNEL static void run(Index /*rows*/, const Region& region, const void* operands) {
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

}  // namespace detail

// out[indices[row, slot], column] += values[row, slot] * g[row, column]. `scratch` has Shape::outer_scratch
// elements for each row.
template <class Shape, class Values, class G, class Out>
inline void sparse_outer(const Scope& scope, const std::int32_t* indices, Values values,
                         std::int32_t* scratch, G g, Out out) {
  using namespace detail;
  using Task = SparseOuterTask<Shape, ValuesOf<Shape, Values>, G, Out>;
  const Index rows = Shape::Rows::count(scope.rows);
  run_region(scope, rows * Shape::slots * ceil_div(Shape::columns, lanes<typename Shape::Element>),
             {{0, Task::shares(rows)}, {0, 1}, {0, 1}}, 1, Task{rows, indices, values, scratch, g.data, out});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
