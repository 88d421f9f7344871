// Copies that read densely along one axis and write densely along another, by squares that turn in registers.
#pragma once

#include "ingot/kernels/product_shape.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Swaps the odd runs of Size lanes in `low` with the even ones in `high`.
template <int Size, class T, int... Lane>
INGOT_INLINE void swap_runs(Batch<T>& low, Batch<T>& high, std::integer_sequence<int, Lane...> /*lanes*/) {
  const Native<T> x = to_native(low);
  const Native<T> y = to_native(high);
  low = to_batch<T>(__builtin_shufflevector(x, y, ((Lane & Size) != 0 ? lanes<T> + Lane - Size : Lane)...));
  high = to_batch<T>(__builtin_shufflevector(x, y, ((Lane & Size) != 0 ? lanes<T> + Lane : Lane + Size)...));
}

template <class T, int Size = lanes<T> / 2>
INGOT_INLINE void transpose_registers(Batch<T>* square) {
#pragma GCC unroll 8
  for (int pair = 0; pair < lanes<T> / 2; ++pair) {
    const int low = pair / Size * 2 * Size + pair % Size;
    swap_runs<Size>(square[low], square[low + Size], Sequence<lanes<T>>{});
  }
  if constexpr (Size > 1) transpose_registers<T, Size / 2>(square);
}

// to[i * to_pitch + j] = from[j * from_pitch + i], for a band of `rows` values of i. Its sizes are arguments
// so that a program has only one copy of its code.
template <class T>
INGOT_KERNEL void transpose_band(const T* from, Index from_pitch, T* to, Index to_pitch, Index rows,
                                 Index columns) {
  constexpr int size = lanes<T>;
  if (rows < size || columns < size) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) to[i * to_pitch + j] = from[j * from_pitch + i];
    }
    return;
  }
  // The last squares overlap those before them.
  for (Index column = 0; column < columns; column += size) {
    for (Index row = 0; row < rows; row += size) {
      const Index i = least(row, rows - size), j = least(column, columns - size);
      Batch<T> square[size];
#pragma GCC unroll 16
      for (int k = 0; k < size; ++k) square[k] = Batch<T>::load(from + (j + k) * from_pitch + i);
      transpose_registers(square);
#pragma GCC unroll 16
      for (int k = 0; k < size; ++k) square[k].store(to + (i + k) * to_pitch + j);
    }
  }
}

template <class Shape, class From, class To>
struct TransposeTask {
  static constexpr int down = Shape::rank - 2, across = Shape::rank - 1;
  // Rows that are written together, so that each visit to a page reads several lines.
  static constexpr Index band = 128;

  // A region's stack counts the matrices, and its panels the bands, of which the last takes the rest.
  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    const auto& [from, to] = *static_cast<const TransposeTask*>(operands);
    const Index rows = resolve<Shape::extents[down]>(sizes), columns = resolve<Shape::extents[across]>(sizes);
    for (Index matrix = region.stack.begin; matrix < region.stack.end; ++matrix) {
      for (Index turn = region.panels.begin; turn < region.panels.end; ++turn) {
        Site<1, 1, Shape::rank> at{};
        place<Shape, 0, down - 1>(at, matrix, sizes);
        const Index first = at.index[down] = turn * band;
        transpose_band(from.data + at.offset(from), from.template stride<across>(), to.data + at.offset(to),
                       to.template stride<down>(), first + 2 * band > rows ? rows - first : band, columns);
      }
    }
  }

  From from;
  To to;
};

}  // namespace detail

// `from` has stride 1 along the last axis but one, and `to` along the last.
template <class T, class Shape, class From, class To>
inline void transpose(const Scope& scope, From from, To to) {
  using Task = detail::TransposeTask<Shape, From, To>;
  const Index elements = Shape::count(scope);
  if (elements == 0) return;
  const Index rows = resolve<Shape::extents[Task::down]>(scope),
              columns = resolve<Shape::extents[Task::across]>(scope);
  detail::run_region(scope, elements / 2,
                     {{0, elements / rows / columns}, {0, 1}, {0, detail::most(1, rows / Task::band)}}, 1,
                     Task{from, to});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
