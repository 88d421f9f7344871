// Dense products over strided operands, with an epilogue.
#pragma once

#include "ingot/kernels/blocking.hpp"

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

  static constexpr Index most_rows = Extents::dynamic ? INT64_MAX : Extents::extent;
  static constexpr Index line = Loops.extent[Loops.rank - 1];
  static constexpr Index stride = Loops.a[Loops.rank - 1];
  static constexpr int tallest = tallest_block(Columns::vectors, Loops.rank == 1 && stride == 1);

  // Zero if there is none.
  static constexpr int height_within_line() {
    for (int height = tallest; 4 * height >= 3 * tallest; --height) {
      if (line % height == 0) return height;
    }
    return 0;
  }

  static constexpr bool even = Loops.rank == 1 || height_within_line() != 0;
  using Height =
      std::conditional_t<(Loops.rank > 1 && even), Heights<height_within_line(), tallest, Columns::vectors>,
                         Heights<Extents::extent, tallest, Columns::vectors>>;

  template <int Count>
  [[nodiscard]] INGOT_INLINE auto block(Index row, Index offset) const {
    if constexpr (even || Count == 1) {
      return EvenRows<typename Shape::A, Count, (Count > 1 ? stride : 0)>{a + offset +
                                                                          locate<Loops>(row, rows).a};
    } else {
      ListedRows<typename Shape::A, Count> listed;
      for (int i = 0; i < Count; ++i) listed.rows[i] = a + offset + locate<Loops>(row + i, rows).a;
      return listed;
    }
  }

  template <class Visit>
  INGOT_INLINE void each_site(Index row, int count, const Visit& visit) const {
    constexpr int first = Shape::Stack::rank;
    constexpr bool one_line =
        Extents::rank > 1 && Extents::extents[most(Extents::rank - 1, 0)] % Height::tall == 0;
    At at = origin;
    if constexpr (one_line) place<Extents, first>(at, row, rows);
    for (int i = 0; i < count; ++i) {
      if constexpr (!one_line) place<Extents, first>(at, row + i, rows);
      visit(at, i);
      if constexpr (one_line) ++at.index[first + Extents::rank - 1];
    }
  }

  const typename Shape::A* a;
  At origin;
  Index rows;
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

template <class Shape, class A, class B, class Epilogue>
struct ProductTask {
  using Stack = typename Shape::Stack;
  static constexpr int depth_axis = Stack::rank + Shape::Rows::rank;
  static_assert(A::rank == depth_axis + Shape::Depth::rank, "A has strides for the stack, rows and depth");
  static_assert(!is_packed<B> || !Shape::Depth::dynamic, "a packed operand has a static depth");

  using Rows = StridedRows<Shape, walk_of<typename Shape::Rows>(A::strides + Stack::rank)>;
  using Plan =
      DepthPlan<Shape, is_packed<B>,
                walk_of<typename Shape::Depth>(A::strides + depth_axis, strides_from<B>(Stack::rank), 1)>;

  INGOT_KERNEL static void run(Index rows, const Region& region, const void* operands) {
    // A copy keeps its pointers in registers: any vector store may alias the original.
    const ProductTask task = *static_cast<const ProductTask*>(operands);
    task.compute(rows, region);
  }

  INGOT_INLINE void compute(Index rows, const Region& region) const {
    const Range stack = Stack::extent == 1 ? Range{0, 1} : region.stack;
    for (Index matrix = stack.begin; matrix < stack.end; ++matrix) {
      typename Rows::At origin{};
      place<Stack, 0>(origin, matrix, rows);
      Offsets start = locate<walk_of<Stack>(A::strides, strides_from<B>(0))>(matrix, rows);
      if constexpr (is_packed<B>) start.b = matrix * packed_size<Shape>;
      const typename Plan::template Kernel<Rows> kernel{
          {a.data + start.a, origin, rows}, typename Plan::Depth(rows), {b.data + start.b}};
      kernel.run(region.rows, region.panels, epilogue);
    }
  }

  A a;
  B b;
  Epilogue epilogue;
};

template <class Shape, class A, class B, class Epilogue>
INGOT_INLINE void run_product(const Scope& scope, A a, B b, const Epilogue& epilogue) {
  using Task = ProductTask<Shape, A, B, Epilogue>;
  const Index stack = Shape::Stack::count(scope.rows);
  const Index rows = Shape::Rows::count(scope.rows);
  // A sum over the batch goes into a gradient in the caller's cache. Moving that takes as long as this many
  // terms.
  constexpr Index moving = Shape::Depth::dynamic ? 32 : 0;
  const Index steps = stack * rows * (Shape::Depth::count(scope.rows) - moving) *
                      ceil_div(Shape::columns, lanes<typename Shape::C>);
  const Region whole{{0, stack}, {0, rows}, {0, ProductPanels<Shape>::count}};
  constexpr Index terms = Shape::Depth::extent * Shape::columns;
  if constexpr (Shape::Stack::extent == 1 && Shape::Rows::extent == 1 && 0 < terms &&
                terms <= kernel_sizes::brief_product) {
    Task{a, b, epilogue}.compute(1, whole);
  } else {
    run_region(scope, steps, whole, Task::Rows::Height::tall, Task{a, b, epilogue});
  }
}

}  // namespace detail

// Calls epilogue(at, sum) once for each vector of the result, at a site over (stack..., rows..., column).
// `a` has strides (stack..., rows..., depth...), and `b` (stack..., depth..., 1).
template <class Shape, class A, class TB, Index... Strides, class Epilogue>
[[gnu::flatten]] inline void product(const Scope& scope, A a, View<TB, Strides...> b,
                                     const Epilogue& epilogue) {
  static_assert(sizeof...(Strides) == Shape::Stack::rank + Shape::Depth::rank + 1);
  detail::run_product<Shape>(scope, a, b, epilogue);
}

template <class Shape, class A, class Epilogue>
[[gnu::flatten]] inline void product(const Scope& scope, A a, Packed<const typename Shape::B> b,
                                     const Epilogue& epilogue) {
  detail::run_product<Shape>(scope, a, b, epilogue);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
