// The shape of a product, and how its axes and columns are laid out for the kernels that compute it.
#pragma once

#include "ingot/kernel_sizes.hpp"
#include "ingot/kernels/loops.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// C[stack, rows, column] = sum over depth of A[stack, rows, depth] * B[stack, depth, column].
// `PairsFit` promises, of bytes, that 16 bits hold the sum of any two of those products.
// `Rectified` says that A's integers were clamped at 0, so that many are likely to be 0.
template <class TA, class TB, class TC, class StackAxes, class RowAxes, class DepthAxes, auto ColumnCount,
          bool PairsFit = false, bool Rectified = false>
struct Product {
  using A = TA;
  using B = TB;
  using C = TC;
  using Stack = StackAxes;
  using Rows = RowAxes;
  using Depth = DepthAxes;
  static constexpr Size columns = ColumnCount;
  static constexpr bool pairs_fit = PairsFit;
  static constexpr bool is_rectified = Rectified;
  // The same for one row and one matrix.
  using OneRow = Product<TA, TB, TC, Axes<>, Axes<1>, DepthAxes, ColumnCount, PairsFit, Rectified>;
};

// A matrix as pack or pack_table left it. The layout depends on the instruction set; the size does not.
template <class T>
struct Packed {
  INGOT_INLINE constexpr Packed(T* pointer) : data(pointer) {}

  T* data;
};

namespace detail {

template <class Operand>
inline constexpr bool is_packed = false;
template <class T>
inline constexpr bool is_packed<Packed<T>> = true;

INGOT_INLINE constexpr Index ceil_div(Index x, Index divisor) { return (x + divisor - 1) / divisor; }
INGOT_INLINE constexpr Index round_up(Index x, Index step) { return ceil_div(x, step) * step; }
// Where a loop in whole steps ends, and its tail begins. A tail that went on with the loop's own counter
// would look endless to GCC 12 where it is empty, and draw a warning.
INGOT_INLINE constexpr Index round_down(std::size_t x, std::size_t step) { return x / step * step; }
INGOT_INLINE constexpr Index least(Index a, Index b) { return a < b ? a : b; }
INGOT_INLINE constexpr Index most(Index a, Index b) { return a < b ? b : a; }

#if defined(__AVX512F__) || INGOT_NEON
inline constexpr int vector_registers = 32;
#elif INGOT_HAS_VECTORS
inline constexpr int vector_registers = 16;
#else
inline constexpr int vector_registers = 8;  // 32 floats, as a Cortex-M4 has
#endif

// Columns, cut into panels whose sums of type T take at most MaxVectors registers for each row.
template <class T, Index Columns, int MaxVectors>
struct Panels {
  using Sum = Vec<T>;
  static constexpr bool varies = false;
  static constexpr Index columns = Columns;
  static constexpr int width = least(Columns, MaxVectors* lanes<T>);
  static constexpr int vectors = ceil_div(width, lanes<T>);
  static constexpr Index count = ceil_div(Columns, width);
  static constexpr int last_width = Columns - (count - 1) * width;

  INGOT_INLINE constexpr explicit Panels(Sizes /*sizes*/ = {}) {}

  [[nodiscard]] INGOT_INLINE static constexpr Index panel_count() { return count; }
  [[nodiscard]] INGOT_INLINE static constexpr Index column_count() { return Columns; }
  INGOT_INLINE static constexpr bool is_whole(Index panel) {
    return last_width == width || panel + 1 < count;
  }

  // Calls visit<width>(first column) for each of some panels.
  template <class Visit>
  INGOT_INLINE static void each(Range panels, const Visit& visit) {
    const Index whole_end = least(panels.end, Columns / width);
    for (Index panel = panels.begin; panel < whole_end; ++panel)
      visit.template operator()<width>(panel * width);
    if constexpr (last_width != width) {
      if (panels.end == count) visit.template operator()<last_width>((count - 1) * width);
    }
  }

  // Hands one row of a panel to an epilogue, which is instantiated once for whole vectors and once for the
  // tail.
  template <class At, class Epilogue>
  INGOT_INLINE static void finish(At at, Index panel, const Sum* sums, const Epilogue& epilogue) {
    constexpr int tail = Columns % lanes<T>;
    const int whole = (is_whole(panel) ? width : last_width) / lanes<T>;
    at.index[At::vector_axis] = panel * width;
    if constexpr (Columns >= lanes<T>) {
      for (int i = 0; i < whole; ++i, at.index[At::vector_axis] += lanes<T>) epilogue(at, sums[i]);
    }
    if constexpr (tail != 0) {
      if (panel + 1 == count) epilogue(at.template covering<tail>(), sums[whole]);
    }
  }
};

// The same for a number of columns that varies. A last panel is computed whole, or as one vector if that
// covers it, so the right operand must be readable up to a multiple of kernel_sizes::widest_panel.
template <class T, Size Columns, int MaxVectors>
class VaryingPanels {
 public:
  using Sum = Vec<T>;
  static constexpr bool varies = true;
  static constexpr int vectors = MaxVectors;
  static constexpr int width = MaxVectors * lanes<T>;
  static constexpr int last_width = lanes<T>;
  static_assert(kernel_sizes::widest_panel % (width * sizeof(T)) == 0);

  INGOT_INLINE explicit VaryingPanels(Sizes sizes) : columns_(resolve<Columns>(sizes)) {}

  [[nodiscard]] INGOT_INLINE Index panel_count() const { return ceil_div(columns_, width); }
  [[nodiscard]] INGOT_INLINE Index column_count() const { return columns_; }
  [[nodiscard]] INGOT_INLINE bool is_whole(Index panel) const {
    return columns_ - panel * width > last_width;
  }

  template <class At, class Epilogue>
  INGOT_INLINE void finish(At at, Index panel, const Sum* sums, const Epilogue& epilogue) const {
    const int live = least(width, columns_ - panel * width);
    at.index[At::vector_axis] = panel * width;
    for (int i = 0; i < live / lanes<T>; ++i, at.index[At::vector_axis] += lanes<T>) epilogue(at, sums[i]);
    if (live % lanes<T> != 0)
      epilogue(at.template covering<some_lanes>(live % lanes<T>), sums[live / lanes<T>]);
  }

 private:
  Index columns_;
};

template <class Shape>
using ProductPanels =
    std::conditional_t<Shape::columns.varies(),
                       VaryingPanels<typename Shape::C, Shape::columns, vector_registers / 8>,
                       Panels<typename Shape::C, Shape::columns.fixed(), vector_registers / 8>>;

template <class Shape>
inline constexpr bool multiplies_by_signed_bytes = std::is_same_v<typename Shape::A, std::uint8_t>&&
    std::is_same_v<typename Shape::B, std::int8_t>&& std::is_same_v<typename Shape::C, std::int32_t>;

// The elements that a packed B takes for each element of the stack.
template <class Shape>
INGOT_INLINE Index packed_size(Sizes sizes) {
  using B = typename Shape::B;
  constexpr Index depth = Shape::Depth::extent.fixed();
  const Index columns = resolve<Shape::columns>(sizes);
  if constexpr (Shape::columns.varies())
    return depth * round_up(columns, kernel_sizes::widest_panel / sizeof(B));
  if constexpr (multiplies_by_signed_bytes<Shape>) return kernel_sizes::packed_signed_bytes(depth, columns);
  return std::is_floating_point_v<B> ? kernel_sizes::packed_matrix(depth, columns, sizeof(B))
                                     : kernel_sizes::packed_integer_matrix(depth, columns);
}

// Offsets, or strides, in the two operands.
struct Offsets {
  Index a = 0;
  Index b = 0;
};

// Some of a product's axes as nested loops, outermost first. There is always at least one.
template <int Capacity>
struct Walk {
  int rank = 0;
  Size extent[Capacity] = {};
  Size a[Capacity] = {};
  Size b[Capacity] = {};

  // The turns of the loops from `first` inwards.
  [[nodiscard]] constexpr Size volume(int first = 0) const {
    return first < rank ? extent[first] * volume(first + 1) : 1;
  }

  [[nodiscard]] constexpr bool has_varying_strides() const {
    for (int axis = 0; axis < rank; ++axis) {
      if (a[axis].varies() || b[axis].varies()) return true;
    }
    return false;
  }

  // Whether the last turn is the furthest into A.
  [[nodiscard]] constexpr bool ascends_in_a() const {
    for (int axis = 0; axis < rank; ++axis) {
      if (a[axis].factor < 0) return false;
    }
    return true;
  }

  [[nodiscard]] constexpr Walk slice(int first, int end) const {
    Walk result{.rank = end > first ? end - first : 1, .extent = {1}};
    for (int axis = first; axis < end; ++axis) {
      result.extent[axis - first] = extent[axis];
      result.a[axis - first] = a[axis];
      result.b[axis - first] = b[axis];
    }
    return result;
  }
};

// The fewest loops that cover the axes. A null `b` stands for a dense operand whose last stride is `b_step`.
// The test is on the type of `b`, since under UBSan GCC cannot compare a pointer with null at compile time.
template <class Extents, class Strides = std::nullptr_t>
constexpr auto walk_of(const Size* a, [[maybe_unused]] Strides b = nullptr, Index b_step = 0) {
  Walk<Extents::rank + 1> walk{.rank = 1, .extent = {1}};
  for (int axis = 0; axis < Extents::rank; ++axis) {
    const Size extent = Extents::extents[axis];
    if (extent == 1) continue;
    Size b_stride = b_step;
    if constexpr (std::is_null_pointer_v<Strides>) {
      for (int inner = axis + 1; inner < Extents::rank; ++inner)
        b_stride = b_stride * Extents::extents[inner];
    } else {
      b_stride = b[axis];
    }
    int last = walk.rank - 1;
    const bool can_join = extent != 0 && (walk.extent[last] * extent).entry != Size::unresolvable;
    const bool continues = can_join && walk.a[last] == a[axis] * extent && walk.b[last] == b_stride * extent;
    if (walk.extent[last] != 1 && !continues) walk.extent[last = walk.rank++] = 1;
    walk.extent[last] = walk.extent[last] * extent;
    walk.a[last] = a[axis];
    walk.b[last] = b_stride;
  }
  return walk;
}

// The turns of all the loops.
template <auto Loops, int Axis = Loops.rank - 1>
INGOT_INLINE Index turns_of(Sizes sizes) {
  if constexpr (Axis < 0) {
    return 1;
  } else {
    return resolve<Loops.extent[Axis]>(sizes) * turns_of<Loops, Axis - 1>(sizes);
  }
}

// Where the loops stand after `turn` turns.
template <auto Loops, int Axis = Loops.rank - 1>
INGOT_INLINE Offsets locate(Index turn, Sizes sizes) {
  if constexpr (Axis == 0) {
    return {turn * resolve<Loops.a[0]>(sizes), turn * resolve<Loops.b[0]>(sizes)};
  } else {
    const std::size_t extent = resolve<Loops.extent[Axis]>(sizes);
    const Offsets outer = locate<Loops, Axis - 1>(turn / extent, sizes);
    const Index index = turn % extent;
    return {outer.a + index * resolve<Loops.a[Axis]>(sizes), outer.b + index * resolve<Loops.b[Axis]>(sizes)};
  }
}

// Sets the site's indices from `First` on to those of element `flat` of the axes.
template <class Extents, int First, int Axis = Extents::rank - 1, class At>
INGOT_INLINE void place(At& at, Index flat, Sizes sizes) {
  if constexpr (Axis == 0) {
    at.index[First] = flat;
  } else if constexpr (Axis > 0) {
    const std::size_t extent = resolve<Extents::extents[Axis]>(sizes);
    at.index[First + Axis] = flat % extent;
    place<Extents, First, Axis - 1>(at, flat / extent, sizes);
  }
}

// A share of a product's output.
struct Region {
  Range stack;
  Range rows;
  Range panels;
};

using RegionRunner = void (*)(Sizes sizes, const Region& region, const void* operands);

// Below this many operations on vectors for each thread, waking threads costs more than they save.
inline constexpr Index steps_per_thread = 16384;

// Cuts the region along whichever side divides most evenly, and its rows only at multiples of `row_step`.
[[gnu::noinline]] inline void share_region(const Scope& scope, Index steps, const Region& whole,
                                           Index row_step, RegionRunner run, const void* operands) {
  const Index threads = least(scope.threads.count, steps / steps_per_thread);
  const auto largest_share = [=](Index extent, Index step) {
    return static_cast<double>(ceil_div(ceil_div(extent, step), threads) * step) /
           static_cast<double>(extent);
  };
  Range Region::*side = &Region::stack;
  Index step = 1;
  if (largest_share(whole.panels.end, 1) < largest_share(whole.stack.end, 1)) side = &Region::panels;
  if (largest_share(whole.rows.end, row_step) < largest_share((whole.*side).end, 1)) {
    side = &Region::rows;
    step = row_step;
  }
  const Index turns = ceil_div((whole.*side).end, step);
  const Index parts = least(threads, turns);
  parallel(scope.threads, static_cast<int>(parts), [&](int part) {
    Region share = whole;
    share.*side = {turns * part / parts * step, least(turns * (part + 1) / parts * step, (whole.*side).end)};
    run(scope, share, operands);
  });
}

// Calls Task::run on the whole region, or on a share of it for each thread if `steps` is enough work.
template <class Task>
INGOT_INLINE void run_region(const Scope& scope, Index steps, const Region& whole, Index row_step,
                             const Task& task) {
  if (scope.threads.count > 1 && steps >= 2 * steps_per_thread) {
    share_region(scope, steps, whole, row_step, Task::run, &task);
  } else {
    Task::run(scope, whole, &task);
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
