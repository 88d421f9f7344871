// The loop over a stack of matrices, in bands of rows. Each thread takes one run of the bands.
#pragma once

#include "ingot/kernels/call.hpp"
#include "ingot/kernels/product_shape.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// The rows of a picture that one kernel computes in one band: `rows` of them from `first`.
struct Strip : Scope {
  Index shift;  // from the band's own first row to `first`
};

template <int StackRank>
struct Band : Scope {
  Index index[StackRank + 1];  // along each axis of the stack, and then the band's number in its matrix
  std::byte* memory;           // null for the first thread, which uses the planned buffers
  bool starts;                 // this thread has not taken the band before it in its matrix

  // A kernel's rows in this band. If later kernels read its results through a window, it runs `Ahead` rows
  // ahead of the band, and a thread's first band starts `Behind` rows early.
  template <Index Height, Index Ahead, Index Behind>
  [[nodiscard]] INGOT_INLINE Strip strip(Index all_rows) const {
    const Index own = index[StackRank] * Height;
    const Index begin = starts ? detail::most(0, own - Behind) : own + Ahead;
    return {{detail::least(all_rows, own + Height + Ahead) - begin, begin, threads, faults, table},
            begin - own};
  }

  // This thread's place for a buffer that holds one band.
  template <class T>
  [[nodiscard]] INGOT_INLINE T* scratch(T* planned, Index offset) const {
    return memory == nullptr ? planned : reinterpret_cast<T*>(memory + offset);
  }
};

// Moves the rows that the next band will read again to their place in it.
template <class T>
INGOT_INLINE void roll(T* to, Index distance, Index count) {
  __builtin_memmove(to, to + distance, count * sizeof(T));
}

// `scope` is the call, or the tile that the loop lies in.
template <class Stack, Index Height, class Body>
INGOT_INLINE void for_bands(const Call& call, const Scope& scope, Index rows, Index rows_per_thread,
                            const Body& body) {
  using namespace detail;
  const Index matrices = Stack::count(scope);
  const Index per_matrix = ceil_div(rows, Height);
  const Index bands = matrices * per_matrix;
  const Index parts = most(1, least(least(scope.threads.count, bands), matrices * rows / rows_per_thread));
  parallel(scope.threads, static_cast<int>(parts), [&](int part) {
    Band<Stack::rank> band{{0, 0, parts == 1 ? scope.threads : Threads{}, scope.faults, scope.table},
                           {},
                           part == 0 ? nullptr : call.private_memory(part),
                           true};
    for (Index turn = bands * part / parts; turn < bands * (part + 1) / parts; ++turn) {
      place<Stack, 0>(band, turn / per_matrix, scope);
      band.index[Stack::rank] = turn % per_matrix;
      band.rows = least(Height, rows - band.index[Stack::rank] * Height);
      body(band);
      band.starts = band.index[Stack::rank] + 1 == per_matrix;
    }
  });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
