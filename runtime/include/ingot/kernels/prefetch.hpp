// Fetches memory into the second-level cache, where the processor could not foresee its use.
#pragma once

#include "ingot/kernel_sizes.hpp"
#include "ingot/kernels/scope.hpp"
#include "ingot/kernels/view.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The first `Width` columns of a matrix's row. It may lie outside the matrix, so no pointer to it is
// computed.
template <Index Width, class T, auto RowStride, auto ColumnStride>
INGOT_INLINE void prefetch_row(View<T, RowStride, ColumnStride> matrix, Index row) {
  const auto start = reinterpret_cast<std::uintptr_t>(matrix.data);
#pragma GCC unroll 8
  for (Index column = 0; column < Width; column += 64 / sizeof(T)) {
    const std::uintptr_t address = start + (row * RowStride + column * ColumnStride) * sizeof(T);
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }
}

}  // namespace detail

// A later step of a sequence, in each row. `step` is the present one, and the next is `StepStride` away.
template <auto RowStride, Index StepStride, class T>
INGOT_INLINE void prefetch_step(const Scope& scope, const T* step) {
  for (Index row = 0; row < (Size(RowStride) == 0 ? 1 : scope.rows); ++row) {
    detail::prefetch_row<(StepStride < 0 ? -StepStride : StepStride)>(
        View<const T, StepStride, 1>(step + row * resolve<RowStride>(scope)), kernel_sizes::steps_ahead);
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
