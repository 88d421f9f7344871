// Copies a matrix into panels, each of which a product then reads from start to end.
#pragma once

#include "ingot/kernels/large_pairs.hpp"
#include "ingot/kernels/transpose.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Turns `columns` runs of `depth` elements into `depth` vectors, padded with zeros. Its strides are arguments
// so that a program has only one copy of its code.
template <class T>
INGOT_KERNEL void transpose_square(const T* from, Index column_stride, int columns, int depth, T* to,
                                   Index pitch) {
  constexpr int size = lanes<T>;
  Batch<T> square[size];
  if (columns == size && depth == size) {
#pragma GCC unroll 16
    for (int i = 0; i < size; ++i) square[i] = Batch<T>::load(from + i * column_stride);
  } else {
    T padded[size][size] = {};
    for (int i = 0; i < columns; ++i) load_first(from + i * column_stride, depth).store(padded[i]);
#pragma GCC unroll 16
    for (int i = 0; i < size; ++i) square[i] = Batch<T>::load(padded[i]);
  }
  transpose_registers(square);
#pragma GCC unroll 16
  for (int i = 0; i < size; ++i) {
    if (i < depth) square[i].store(to + i * pitch);
  }
}

// A panel holds, for each `Group` steps of depth, each column's elements side by side, in whole vectors of
// sums. Stack and Depth are loops whose `a` strides are the source's.
template <class T, class Columns, int Group, auto Stack, auto Depth, Size ColumnStride,
          bool ListsPairs = false>
struct PackTask {
  static constexpr int vector = Columns::Sum::width;
  static constexpr Index depth = Depth.volume().fixed();
  static constexpr Index line = Depth.extent[Depth.rank - 1].fixed();
  static constexpr bool plain = Group == 1 && vector == lanes<T>;
  static constexpr bool transposing =
      plain && sizeof(T) >= 4 && ColumnStride != 1 && Depth.a[Depth.rank - 1] == 1;
  static_assert(depth > 0, "a packed operand has a fixed depth");

  template <int Width>
  INGOT_INLINE static void pack_panel(const T* from, T* to, Index columns_left, Sizes sizes) {
    const Index width = Columns::varies ? least(Width, columns_left) : Width;
    const Index column_stride = resolve<ColumnStride>(sizes);
    constexpr int pitch = round_up(Width, vector);
    if constexpr (transposing) {
      for (int column = 0; column < Width; column += vector) {
        for (Index start = 0; start < depth; start += line) {
          const T* source = from + locate<Depth>(start, sizes).a + least(column, width - 1) * column_stride;
          for (Index i = 0; i < line; i += vector) {
            transpose_square(source + i, column_stride, most(0, least(vector, width - column)),
                             least(vector, line - i), to + (start + i) * pitch + column, pitch);
          }
        }
      }
    } else if constexpr (plain && ColumnStride == 1) {
      for (Index step = 0; step < depth; ++step) {
        const T* row = from + locate<Depth>(step, sizes).a;
        store_lanes<pitch>(to + step * pitch, width == Width ? load_lanes<pitch, Width>(row)
                                                             : load_lanes<pitch, some_lanes>(row, width));
      }
    } else {
      for (Index step = 0; step < round_up(depth, Group); ++step) {
        const Index source = locate<Depth>(step, sizes).a;
        T* target = to + step / Group * Group * pitch + step % Group;
        for (int column = 0; column < pitch; ++column) {
          target[column * Group] =
              step < depth && column < width ? from[source + column * column_stride] : T{0};
        }
      }
    }
  }

  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    const PackTask task = *static_cast<const PackTask*>(operands);
    const Columns columns(sizes);
    for (Index matrix = region.stack.begin; matrix < region.stack.end; ++matrix) {
      for (Index panel = region.panels.begin; panel < region.panels.end; ++panel) {
        const T* from = task.source + locate<Stack>(matrix, sizes).a +
                        panel * Columns::width * resolve<ColumnStride>(sizes);
        T* to = task.packed + matrix * task.matrix_size + panel * Columns::width * round_up(depth, Group);
        const Index columns_left = columns.column_count() - panel * Columns::width;
        if (columns.is_whole(panel)) {
          pack_panel<Columns::width>(from, to, columns_left, sizes);
        } else {
          pack_panel<Columns::last_width>(from, to, columns_left, sizes);
        }
        if constexpr (ListsPairs) {
          LargePairs<Columns, depth>::list(task.packed + matrix * task.matrix_size, panel,
                                           ceil_div(least(columns_left, Columns::width), vector));
        }
      }
    }
  }

  INGOT_INLINE void operator()(const Scope& scope) const {
    const Columns columns(scope);
    const Index stack = turns_of<Stack>(scope);
    constexpr Index steps_per_vector = 4;
    const Index steps = stack * depth * ceil_div(columns.column_count(), vector) * steps_per_vector;
    run_region(scope, steps, {{0, stack}, {0, 1}, {0, columns.panel_count()}}, 1, *this);
  }

  const T* source;
  T* packed;
  Index matrix_size = 0;
};

// Where `pack` puts the elements of one matrix, for a product with fixed columns.
template <class Shape>
struct PanelLayout {
  using Columns = ProductPanels<Shape>;
  static constexpr int group = dot_group<typename Shape::A, typename Shape::B, typename Shape::C>;

  // The offset of a panel's first column at `step`. Each further column lies `group` elements on.
  template <int Width>
  INGOT_INLINE static Index offset(Index panel, std::size_t step) {
    constexpr Index panel_size = Columns::width * round_up(Shape::Depth::extent.fixed(), group);
    return panel * panel_size + round_down(step, group) * round_up(Width, Columns::Sum::width) + step % group;
  }
};

}  // namespace detail

// Packs `b`, with strides (stack..., depth..., column), for any product of this shape, whatever its rows.
template <class Shape, class B>
inline void pack(const Scope& scope, B b, Packed<typename Shape::B> packed) {
  using namespace detail;
  using Stack = typename Shape::Stack;
  using Depth = typename Shape::Depth;
  static_assert(B::rank == Stack::rank + Depth::rank + 1, "B has strides for the stack, depth and columns");
  PackTask<typename Shape::B, ProductPanels<Shape>,
           dot_group<typename Shape::A, typename Shape::B, typename Shape::C>, walk_of<Stack>(B::strides),
           walk_of<Depth>(B::strides + Stack::rank), B::strides[B::rank - 1], lists_large_pairs<Shape>>{
      b.data, packed.data, packed_size<Shape>(scope)}(scope);
}

// Copies the columns of a packed matrix that `indices` name, so that a table that is also a product's operand
// need not be kept twice. `indices` has strides (rows...), and `out` (rows..., depth).
template <class Shape, class Indices, class Out>
inline void unpack_columns(const Scope& scope, Indices indices, Packed<const typename Shape::B> packed,
                           Out out) {
  using namespace detail;
  using Columns = ProductPanels<Shape>;
  constexpr int rank = Shape::Rows::rank;
  for (Index row = 0; row < Shape::Rows::count(scope); ++row) {
    const Offsets at = locate<walk_of<typename Shape::Rows>(Indices::strides, Out::strides + 0)>(row, scope);
    const Index column = indices.data[at.a];
    const Index panel = column / Columns::width;
    Columns::each({panel, panel + 1}, [&]<int Width>(Index first) {
      const auto* from = packed.data + (column - first) * PanelLayout<Shape>::group;
      for (Index step = 0; step < Shape::Depth::extent.fixed(); ++step) {
        out.data[at.b + step * out.template stride<rank>()] =
            from[PanelLayout<Shape>::template offset<Width>(panel, step)];
      }
    });
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
