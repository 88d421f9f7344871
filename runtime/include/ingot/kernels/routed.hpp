// Products in which each row picks one of several matrices. Rows are grouped, so each group is a dense
// product.
#pragma once

#include "ingot/kernels/product.hpp"
#include "ingot/kernels/sort.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Fills order[rows] with the rows' numbers, grouped by bucket within stretches that the stack has room for.
template <Index Buckets>
[[gnu::noinline]] void group_rows(const std::int32_t* route, Range rows, std::int32_t* order) {
  constexpr Index stretch = 2048;
  std::int32_t numbers[stretch];
  for (Index first = rows.begin; first < rows.end; first += stretch) {
    const Index count = least(stretch, rows.end - first);
    for (Index i = 0; i < count; ++i) numbers[i] = first + i;
    const std::int32_t* sorted =
        count > 1 ? sort_by_key<Buckets>(route, count, numbers, order + first) : numbers;
    if (sorted == numbers) __builtin_memcpy(order + first, numbers, count * sizeof *numbers);
  }
}

// The rows of A that a list names.
template <class Shape, Index Stride>
struct RoutedRows {
  using Columns = ProductPanels<Shape>;
  using Height = Heights<batch, tallest_block(Columns::vectors, false), Columns::vectors>;
  static constexpr Index most_rows = PTRDIFF_MAX;

  template <int Count>
  [[nodiscard]] INGOT_INLINE auto block(Index row, Index offset) const {
    ListedRows<typename Shape::A, Count> listed;
    for (int i = 0; i < Count; ++i) listed.rows[i] = a + offset + order[row + i] * Stride;
    return listed;
  }

  template <class Visit>
  INGOT_INLINE void each_site(Index row, int count, const Visit& visit) const {
    for (int i = 0; i < count; ++i) visit(site<Columns::Sum::width>(order[row + i], 0), i);
  }

  const typename Shape::A* a;
  const std::int32_t* order;
};

// The rows that a list names, as the depth of a weight gradient.
template <Index StrideA, Index StrideB>
struct RoutedDepth {
  static constexpr bool blocked = false;

  [[nodiscard]] INGOT_INLINE Index blocks() const { return 1; }
  [[nodiscard]] INGOT_INLINE Offsets origin(Index /*block*/) const { return {}; }

  template <Index Scale>
  [[nodiscard]] INGOT_INLINE auto steps(Index /*block*/) const {
    return listed;
  }

  ListedSteps<StrideA, StrideB> listed;
};

template <class Shape, class A, class Epilogue>
struct RoutedProductTask {
  using Plan = DepthPlan<Shape, true, walk_of<typename Shape::Depth>(A::strides + 1, nullptr, 1)>;
  using Kernel = typename Plan::template Kernel<RoutedRows<Shape, A::strides[0].fixed()>>;

  // Two calls, so that the sort's stack and the product's do not add up.
  static void run(Sizes sizes, const Region& region, const void* operands) {
    const auto& task = *static_cast<const RoutedProductTask*>(operands);
    group_rows<Shape::Stack::extent.fixed()>(task.route, region.rows, task.order);
    multiply(sizes, region, task);
  }

  INGOT_KERNEL static void multiply(Sizes sizes, const Region& region, const RoutedProductTask& operands) {
    const RoutedProductTask task = operands;
    each_run(task.route, task.order, region.rows, [&](Index bucket, Range run) INGOT_INLINE_LAMBDA {
      const Kernel kernel{{task.a.data, task.order},
                          typename Plan::Depth(sizes),
                          {task.b + bucket * packed_size<Shape>(sizes)},
                          typename Plan::Columns()};
      kernel.run(run, {0, Plan::Columns::count}, task.epilogue);
    });
  }

  const std::int32_t* route;
  std::int32_t* order;
  A a;
  const typename Shape::B* b;
  Epilogue epilogue;
};

// For each bucket, a product whose rows are the shape's depth and whose depth is the bucket's rows.
template <class Shape, class A, class G, class Out>
struct RoutedOuterTask {
  using T = typename Shape::C;
  using Outer = Product<typename Shape::A, T, T, Axes<>, typename Shape::Depth, Axes<batch>, Shape::columns>;
  using Columns = ProductPanels<Outer>;
  using Rows = StridedRows<Outer, walk_of<typename Shape::Depth>(A::strides + 1)>;
  using Kernel =
      BlockedProduct<SingleTerms<typename Shape::A, T, T>, Columns, Rows,
                     RoutedDepth<A::strides[0].fixed(), G::strides[0].fixed()>, PanelsOfB<T, Columns, 0>>;
  static_assert(G::strides[1] == 1 || Shape::columns == 1,
                "a product reads its columns in place only at stride 1");

  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    const RoutedOuterTask task = *static_cast<const RoutedOuterTask*>(operands);
    each_run(task.route, task.order, {0, Shape::Rows::count(sizes)},
             [&](Index bucket, Range run) INGOT_INLINE_LAMBDA {
               const View<T, Out::strides[1].fixed(), Out::strides[2].fixed()> out =
                   task.out.data + bucket * Out::strides[0].fixed();
               const Kernel kernel{{task.a.data, {}, sizes},
                                   {{task.order + run.begin, run.end - run.begin}},
                                   {task.g.data},
                                   Columns()};
               kernel.run(region.rows, region.panels,
                          [=](auto at, auto sum) INGOT_INLINE_LAMBDA { at.add(out, sum); });
             });
  }

  const std::int32_t* route;
  const std::int32_t* order;
  A a;
  G g;
  Out out;
};

template <class Shape>
INGOT_INLINE Index routed_steps(Index rows) {
  return rows * Shape::Depth::extent.fixed() * ceil_div(Shape::columns.fixed(), lanes<typename Shape::C>);
}

}  // namespace detail

// C[row, column] = sum over depth of a[row, depth] * b[route[row], depth, column], handed to the epilogue at
// a site over (row, column). `scratch` has one element for each row.
template <class Shape, class A, class Epilogue>
[[gnu::flatten]] inline void routed_product(const Scope& scope, const std::int32_t* route,
                                            [[maybe_unused]] std::int32_t* scratch, A a,
                                            Packed<const typename Shape::B> b, const Epilogue& epilogue) {
  const Index rows = Shape::Rows::count(scope);
  // A game's search evaluates one row at a time, which needs no sorting.
  if constexpr (Shape::Rows::extent == 1 || std::is_integral_v<typename Shape::C>) {
    if (rows == 1) {
      b.data += *route * detail::packed_size<Shape>(scope);
      return product<typename Shape::OneRow>(scope, a, b, epilogue);
    }
  }
  if constexpr (Shape::Rows::extent != 1) {
    detail::run_region(scope, detail::routed_steps<Shape>(rows), {{0, 1}, {0, rows}, {0, 1}}, 1,
                       detail::RoutedProductTask<Shape, A, Epilogue>{route, scratch, a, b.data, epilogue});
  }
}

// out[route[row], depth, column] += a[row, depth] * g[row, column].
template <class Shape, class A, class G, class Out>
inline void routed_outer(const Scope& scope, const std::int32_t* route, std::int32_t* scratch, A a, G g,
                         Out out) {
  using Task = detail::RoutedOuterTask<Shape, A, G, Out>;
  const Index rows = Shape::Rows::count(scope);
  detail::group_rows<Shape::Stack::extent.fixed()>(route, {0, rows}, scratch);
  detail::run_region(scope, detail::routed_steps<Shape>(rows),
                     {{0, 1}, {0, Shape::Depth::extent.fixed()}, {0, Task::Columns::count}},
                     Task::Rows::Height::tall, Task{route, scratch, a, g, out});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
