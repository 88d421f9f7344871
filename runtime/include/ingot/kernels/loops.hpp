// Loop nests over a kernel's axes, with their tails and their division among threads.
#pragma once

#include "ingot/kernels/site.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

inline constexpr int no_axis = -1;

// Below this many elements for each thread, waking threads costs more than they save.
inline constexpr Index elements_per_thread = 32768;

struct Range {
  Index begin = 0;
  Index end = 0;
};

// The loops over axes [First, End) of Shape, which step by W along VectorAxis.
template <class Shape, int First, int End, int W, int VectorAxis>
struct Nest {
  using Origin = Site<W, W, Shape::rank, VectorAxis>;
  using Whole = Shape;

  static constexpr Index step(int axis) { return axis == VectorAxis ? W : 1; }

  // The turns of one loop; negative if they vary.
  static constexpr Index turns(int axis) { return Shape::extents[axis].varies() ? -1 : most_turns(axis); }

  // The sites that the loops from `axis` inwards visit; negative likewise.
  static constexpr Index visits(int axis = First) {
    if (axis == End) return 1;
    return turns(axis) < 0 || visits(axis + 1) < 0 ? -1 : turns(axis) * visits(axis + 1);
  }

  // Upper bounds on `turns` and `visits`, or 0 where there is none.
  static constexpr Index most_turns(int axis) {
    return (Shape::extents[axis].most() + step(axis) - 1) / step(axis);
  }
  static constexpr Index most_visits(int axis = First) {
    return axis < End ? most_turns(axis) * most_visits(axis + 1) : 1;
  }

  // The outermost axis that is long enough to divide evenly among threads, or else the longest.
  static constexpr int axis_to_share() {
    int longest = no_axis;
    for (int axis = First; axis < End; ++axis) {
      if (turns(axis) < 0 || turns(axis) >= 16) return axis;
      if (turns(axis) > (longest == no_axis ? 1 : turns(longest))) longest = axis;
    }
    return longest;
  }

  // Visits each site, keeping to `share` along the axis `Shared`. The visitor is instantiated for whole
  // vectors and for the tail, and only for those of the two that can occur.
  template <bool Unrolled, int Shared = no_axis, int Axis = First, class At, class Visit>
  INGOT_INLINE static void walk(At at, Sizes sizes, Range share, const Visit& visit) {
    if constexpr (Axis == End) {
      visit(at);
    } else {
      // The innermost loop calls the visitor itself, as each layer around that adds to the build's time.
      constexpr bool is_innermost = Axis + 1 == End;
      constexpr Size size = Shape::extents[Axis];
      constexpr Index extent = size.fixed();
      constexpr Index stride = step(Axis);
      const Range range = Axis == Shared ? share : Range{0, resolve<size>(sizes)};
      const Index tail = size.is_multiple_of(stride) ? 0 : range.end & (stride - 1);
      const Index whole_end = range.end - tail;
      if constexpr (Unrolled && extent >= stride) {
#pragma GCC unroll 32
        for (Index i = 0; i < extent / stride * stride; i += stride) {
          at.index[Axis] = i;
          if constexpr (is_innermost) {
            visit(at);
          } else {
            walk<Unrolled, Shared, Axis + 1>(at, sizes, share, visit);
          }
        }
      } else if constexpr (size.varies() || extent >= stride) {
        for (Index i = range.begin; i < whole_end; i += stride) {
          at.index[Axis] = i;
          if constexpr (is_innermost) {
            visit(at);
          } else {
            walk<Unrolled, Shared, Axis + 1>(at, sizes, share, visit);
          }
        }
      }
      if constexpr (!size.is_multiple_of(stride)) {
        constexpr int live = size.varies() ? some_lanes : extent % stride;
        at.index[Axis] = whole_end;
        if (tail != 0) {
          if constexpr (is_innermost) {
            visit(at.template covering<live>(tail));
          } else {
            walk<Unrolled, Shared, Axis + 1>(at.template covering<live>(tail), sizes, share, visit);
          }
        }
      }
    }
  }
};

// The visitor is copied so that the pointers in it stay in registers: any vector store may alias the
// original.
template <class Loops, int Shared, class Visit>
INGOT_KERNEL void run_share(Sizes sizes, Range share, const void* visit) {
  const Visit local = *static_cast<const Visit*>(visit);
  Loops::template walk<false, Shared>(typename Loops::Origin{}, sizes, share, local);
}

template <class Loops, class Visit>
[[gnu::flatten]] INGOT_INLINE void run_in_order(Sizes sizes, Visit visit) {
  Loops::template walk<false>(typename Loops::Origin{}, sizes, {}, visit);
}

using ShareRunner = void (*)(Sizes sizes, Range share, const void* visit);

// Cuts [0, extent) at multiples of `step`. It is no template, so that threads add nothing to a kernel's code.
[[gnu::noinline]] inline void run_shares(const Scope& scope, Index elements, Index extent, Index step,
                                         ShareRunner run, const void* visit) {
  const Index turns = (extent + step - 1) / step;
  Index parts = elements / elements_per_thread;
  if (parts > scope.threads.count) parts = scope.threads.count;
  if (parts > turns) parts = turns;
  parallel(scope.threads, static_cast<int>(parts), [=, sizes = Sizes(scope)](int part) {
    const Index end = part + 1 == parts ? extent : turns * (part + 1) / parts * step;
    run(sizes, {turns * part / parts * step, end}, visit);
  });
}

// Runs a whole kernel, on several threads if it has enough work.
template <class Loops, class Visit>
inline void run(const Scope& scope, const Visit& visit) {
  using Shape = typename Loops::Whole;
  constexpr int shared = Loops::axis_to_share();
  if constexpr (shared == no_axis ||
                (!Shape::extent.varies() && Shape::extent.fixed() < 2 * elements_per_thread)) {
    run_in_order<Loops>(scope, visit);
  } else {
    const Index extent = resolve<Shape::extents[shared]>(scope);
    const Index elements = Shape::count(scope);
    if (scope.threads.count > 1 && elements >= 2 * elements_per_thread) {
      run_shares(scope, elements, extent, Loops::step(shared), run_share<Loops, shared, Visit>, &visit);
    } else {
      run_share<Loops, shared, Visit>(scope, {0, extent}, &visit);
    }
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
