// Dense products over strided operands, with an epilogue.
#pragma once

#include "ingot/kernels/amx_product.hpp"
#include "ingot/kernels/blocking.hpp"
#include "ingot/kernels/nonzero_terms.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The rows of a product, as loops over A. Blocks keep to the innermost loop where some good height divides
// it, and otherwise run on into its next turn, so that only the very last block is short.
template <class Shape, auto Loops>
struct StridedRows {
  using Extents = typename Shape::Rows;
  using Columns = ProductPanels<Shape>;
  using At = Site<Columns::Sum::width, Columns::Sum::width, Shape::Stack::rank + Extents::rank + 1>;

  static constexpr Index most_rows = Extents::extent.varies() ? PTRDIFF_MAX : Extents::extent.fixed();
  static constexpr Size line = Loops.extent[Loops.rank - 1];
  static constexpr Size stride = Loops.a[Loops.rank - 1];
  static constexpr bool ascend = Loops.ascends_in_a();
  static constexpr int tallest = tallest_block(Columns::vectors, Loops.rank == 1 && stride == 1);

  static constexpr bool divides_slowly = Extents::extent.entry != Size::no_entry;

  // A height near the tallest that divides the innermost loop, or 0 if there is none.
  static constexpr int height_within_line() {
    for (int height = tallest; 4 * height >= 3 * tallest; --height) {
      if (line.is_multiple_of(height)) return height;
    }
    return 0;
  }

  static constexpr bool even = Loops.rank == 1 || height_within_line() != 0;
  using Height = std::conditional_t<(Loops.rank > 1 && even),
                                    Heights<Size(height_within_line()), tallest, Columns::vectors>,
                                    Heights<Extents::extent, tallest, Columns::vectors>>;

  template <int Count>
  [[nodiscard]] INGOT_INLINE auto block(Index row, Index offset) const {
    if constexpr ((even && !stride.varies()) || Count == 1) {
      return EvenRows<typename Shape::A, Count, (Count > 1 ? stride.fixed() : 0)>{
          a + offset + locate<Loops>(row, sizes).a};
    } else {
      return listed_block<Count>(row, offset);
    }
  }

  // GCC builds a result in place only if it is declared at the top of its function. A copy of the list would
  // wait for its stores.
  template <int Count>
  [[nodiscard]] INGOT_INLINE ListedRows<typename Shape::A, Count> listed_block(Index row,
                                                                               Index offset) const {
    ListedRows<typename Shape::A, Count> listed;
    // Dividing by a size that varies is slow, so that is done for each row only where a block runs on into
    // the next line.
    if (even || (divides_slowly && row % resolve<line>(sizes) + Count <= resolve<line>(sizes))) {
      const auto* first = a + offset + locate<Loops>(row, sizes).a;
#pragma GCC unroll 16
      for (int i = 0; i < Count; ++i) listed.rows[i] = first + i * resolve<stride>(sizes);
    } else {
      for (int i = 0; i < Count; ++i) listed.rows[i] = a + offset + locate<Loops>(row + i, sizes).a;
    }
    return listed;
  }

  template <class Visit>
  INGOT_INLINE void each_site(Index row, int count, const Visit& visit) const {
    constexpr int first = Shape::Stack::rank;
    constexpr int last = most(Extents::rank - 1, 0);
    constexpr bool one_line = Extents::rank > 1 && Extents::extents[last].is_multiple_of(Height::tall) &&
                              !Extents::extents[last].varies();
    constexpr bool steps_along = one_line || (Extents::rank > 1 && divides_slowly);
    At at = origin;
    for (int i = 0; i < count;) {
      place<Extents, first>(at, row + i, sizes);
      if constexpr (steps_along) {
        // Within a line only the last index moves, so the other terms of each address are computed once.
        Index& along = at.index[first + last];
        const Index end = one_line ? count : least(count, i + resolve<Extents::extents[last]>(sizes) - along);
        for (; i < end; ++i, ++along) visit(at, i);
      } else {
        visit(at, i++);
      }
    }
  }

  const typename Shape::A* a;
  At origin;
  Sizes sizes;
};

// The strides of B from an axis on, or null for a packed one.
template <class B>
constexpr auto strides_from([[maybe_unused]] int axis) {
  if constexpr (is_packed<B>) {
    return nullptr;
  } else {
    static_assert(B::strides[B::rank - 1] == 1, "a product reads its columns in place only at stride 1");
    return B::strides + axis;
  }
}

template <class Shape, class Plan>
inline constexpr bool skips_zeros = Shape::is_rectified&& Plan::group > 1 && !Plan::gathered &&
                                    Plan::last == 0 && repays_listing(Plan::in_groups().volume().fixed());

template <class Shape, class A, class B, class Epilogue>
struct ProductTask {
  using Stack = typename Shape::Stack;
  static constexpr int depth_axis = Stack::rank + Shape::Rows::rank;
  static_assert(A::rank == depth_axis + Shape::Depth::rank, "A has strides for the stack, rows and depth");
  static_assert(!is_packed<B> || !Shape::Depth::extent.varies(), "a packed operand has a fixed depth");

  using Rows = StridedRows<Shape, walk_of<typename Shape::Rows>(A::strides + Stack::rank)>;
  using Plan =
      DepthPlan<Shape, is_packed<B>,
                walk_of<typename Shape::Depth>(A::strides + depth_axis, strides_from<B>(Stack::rank), 1)>;

  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    // A copy keeps its pointers in registers: any vector store may alias the original.
    const ProductTask task = *static_cast<const ProductTask*>(operands);
    task.compute(sizes, region);
  }

  INGOT_INLINE void compute(Sizes sizes, const Region& region) const {
    const Range stack = Stack::extent == 1 ? Range{0, 1} : region.stack;
    for (Index matrix = stack.begin; matrix < stack.end; ++matrix) {
      typename Rows::At origin{};
      place<Stack, 0>(origin, matrix, sizes);
      Offsets start = locate<walk_of<Stack>(A::strides, strides_from<B>(0))>(matrix, sizes);
      if constexpr (is_packed<B>) start.b = matrix * packed_size<Shape>(sizes);
      const Rows rows{a.data + start.a, origin, sizes};
      const typename Shape::B* right = b.data + start.b;
#if INGOT_AMX
      if constexpr (AmxProduct<Shape, Plan, Rows>::suits) {
        if (const AmxProduct<Shape, Plan, Rows> kernel(rows, right); kernel.pays(region.rows)) {
          kernel.run(region.rows, region.panels, epilogue);
          continue;
        }
      }
#endif
      if constexpr (skips_zeros<Shape, Plan> && Rows::most_rows == 1) {
        multiply_nonzeros(rows, right, region);
      } else {
        const typename Plan::template Kernel<Rows> kernel{
            rows, typename Plan::Depth(sizes), {right}, ProductPanels<Shape>(sizes)};
        kernel.run(region.rows, region.panels, epilogue);
      }
    }
  }

  INGOT_INLINE void multiply_nonzeros(const Rows& rows, const typename Shape::B* right,
                                      const Region& region) const {
    using Columns = ProductPanels<Shape>;
    constexpr int unit = Columns::width == Columns::last_width ? Plan::B::scale(Columns::width) : 1;
    using Depth = NonzeroDepth<typename Shape::A, Plan::in_groups().volume().fixed(), Plan::group, unit>;
    const Depth depth(rows.a);
    const BlockedProduct<typename Plan::Terms, Columns, Rows, const Depth&, typename Plan::B> kernel{
        {depth.row(), rows.origin, rows.sizes}, depth, {right}, Columns(rows.sizes)};
    kernel.run(region.rows, region.panels, epilogue);
  }

  A a;
  B b;
  Epilogue epilogue;
};

// The operations on vectors that threads could share.
template <class Shape>
INGOT_INLINE Index steps_of(Sizes sizes) {
  // A sum over the batch goes into a gradient in the caller's cache. Moving the gradient to another core
  // takes as long as this many terms.
  constexpr Index moving = Shape::Depth::extent.times_rows ? 32 : 0;
  return Shape::Stack::count(sizes) * Shape::Rows::count(sizes) * (Shape::Depth::count(sizes) - moving) *
         ceil_div(resolve<Shape::columns>(sizes), lanes<typename Shape::C>);
}

template <class Shape>
INGOT_INLINE Region whole_of(Sizes sizes) {
  return {{0, Shape::Stack::count(sizes)},
          {0, Shape::Rows::count(sizes)},
          {0, ProductPanels<Shape>(sizes).panel_count()}};
}

}  // namespace detail

// Calls epilogue(at, sum) once for each vector of the result, at a site over (stack..., rows..., column).
// `a` has strides (stack..., rows..., depth...), and `b` is packed or has (stack..., depth..., 1).
template <class Shape, class A, class B, class Epilogue>
[[gnu::flatten]] inline void product(const Scope& scope, A a, B b, const Epilogue& epilogue) {
  using namespace detail;
  if constexpr (!is_packed<B>) static_assert(B::rank == Shape::Stack::rank + Shape::Depth::rank + 1);
  using Task = ProductTask<Shape, A, B, Epilogue>;
  if constexpr (skips_zeros<Shape, typename Task::Plan> && Shape::Stack::rank == 0 &&
                Shape::Rows::rank == 1 && Shape::Rows::extent.varies()) {
    if (Shape::Rows::count(scope) == 1) return product<typename Shape::OneRow>(scope, a, b, epilogue);
  }
  const Region whole = whole_of<Shape>(scope);
  constexpr Index terms = Shape::Depth::extent.fixed() * Shape::columns.fixed();
  if constexpr (Shape::Stack::extent == 1 && Shape::Rows::extent == 1 && 0 < terms &&
                terms <= kernel_sizes::brief_product) {
    Task{a, b, epilogue}.compute(scope, whole);
  } else {
    run_region(scope, steps_of<Shape>(scope), whole, Task::Rows::Height::tall, Task{a, b, epilogue});
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
