// The register-blocked core of every dense product. It knows no epilogue, so like products share its code.
#pragma once

#include "ingot/kernels/dot.hpp"
#include "ingot/kernels/multiply_add.hpp"
#include "ingot/kernels/product_shape.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Independent sums that keep two multiply-add units with a latency of four busy.
inline constexpr int chains_wanted = 8;

inline constexpr Index line_bytes = 64;

// One term at each step, with both operands widened to the sum's type.
template <class TA, class TB, class TC>
struct SingleTerms {
  using Sum = Vec<TC>;

  INGOT_INLINE static Sum from_a(const TA* row, Index offset, Sizes /*sizes*/) {
    return static_cast<TC>(row[offset]);
  }

  template <int Live>
  INGOT_INLINE static Sum from_b(const TB* step, int vector) {
    return convert<TC>(load_lanes<lanes<TC>, Live>(step + vector * lanes<TC>));
  }

  INGOT_INLINE static Sum add(Sum sum, Sum a, Sum b) { return fma(a, b, sum); }
};

// As many narrow integers at each step as fill a lane. They are neighbours in A, and packing made them so in
// B.
template <class TA, class TB>
struct GroupedTerms {
  using Sum = Vec<std::int32_t>;

  INGOT_INLINE static Sum from_a(const TA* row, Index offset, Sizes /*sizes*/) {
    std::int32_t group = 0;
    __builtin_memcpy(&group, row + offset, sizeof group);
    return group;
  }

  template <int Live>
  INGOT_INLINE static Sum from_b(const TB* step, int vector) {
    return Sum(to_batch<std::int32_t>(Batch<TB>::load_unaligned(step + vector * lanes<TB>).data));
  }

  INGOT_INLINE static Sum add(Sum sum, Sum a, Sum b) {
    return Sum(add_dot<TA, TB>(sum.part[0], a.part[0], b.part[0]));
  }
};

// The same where a group is scattered in A, or cut short by the end of the depth. Offsets count depth.
template <class TA, class TB, auto Depth>
struct GatheredTerms : GroupedTerms<TA, TB> {
  INGOT_INLINE static Vec<std::int32_t> from_a(const TA* row, Index depth, Sizes sizes) {
    constexpr Index end = Depth.volume().fixed();
    std::uint32_t group = 0;
#pragma GCC unroll 4
    for (Index i = 0; i < Index{4 / sizeof(TA)}; ++i) {
      const std::make_unsigned_t<TA> bits = depth + i < end ? row[locate<Depth>(depth + i, sizes).a] : 0;
      group |= std::uint32_t{bits} << (8 * sizeof(TA) * i);
    }
    return static_cast<std::int32_t>(group);
  }
};

// A block of A's rows that lie at equal distances.
template <class T, int Height, Index Stride>
struct EvenRows {
  static constexpr int height = Height;
  INGOT_INLINE const T* operator[](int row) const { return first + row * Stride; }

  const T* first;
};

// A block of A's rows that lie anywhere.
template <class T, int Height>
struct ListedRows {
  static constexpr int height = Height;
  INGOT_INLINE const T* operator[](int row) const { return rows[row]; }

  const T* rows[Height];
};

// Calls visit(chain, i) for each i below count, dealing them out to the chains in turn.
// `Extent` is that count where it is fixed, and else 0. `Step` divides it.
template <int Chains, Index Extent, Index Step, class Visit>
INGOT_INLINE void deal(Index count, const Visit& visit) {
  constexpr int chains = Extent > 0 ? least(Chains, Extent) : Chains;
  const Index end = Extent > 0 ? Extent : count;
  Index i = 0;
  if constexpr (Extent > 0 && Extent <= 4) {
#pragma GCC unroll 4
    for (; i < Extent; ++i) visit(i % chains, i);
  } else {
    for (; i + chains <= end; i += chains) {
#pragma GCC unroll 8
      for (int chain = 0; chain < chains; ++chain) visit(chain, i + chain);
    }
    if constexpr (Step % chains != 0) {
      for (; i < end; ++i) visit(0, i);
    }
  }
}

// In the place of Sizes, where no stride varies, so that a call passes nothing for them.
struct NoSizes {
  INGOT_INLINE NoSizes(Sizes /*sizes*/ = {}) {}
  INGOT_INLINE operator Sizes() const { return {}; }
};

// Depth as nested loops. The outermost takes `count` turns, unless its extent is fixed, as the others' are.
template <auto Loops, bool NeedsSizes>
struct StridedSteps {
  template <int Chains, int Axis = 0, class Visit>
  INGOT_INLINE void each(const Visit& visit, Offsets at = {}) const {
    deal<(Axis + 1 == Loops.rank ? Chains : 1), Loops.extent[Axis].fixed(),
         Loops.extent[Axis].factor>(count, [&](int chain, Index i) INGOT_INLINE_LAMBDA {
      const Offsets next{at.a + i * resolve<Loops.a[Axis]>(sizes), at.b + i * resolve<Loops.b[Axis]>(sizes)};
      if constexpr (Axis + 1 == Loops.rank) {
        visit(chain, next);
      } else {
        this->template each<Chains, Axis + 1>(visit, next);
      }
    });
  }

  Index count;
  [[no_unique_address]] std::conditional_t<NeedsSizes, Sizes, NoSizes> sizes;
};

// Depth as a list of positions along one axis.
template <Index StrideA, Index StrideB>
struct ListedSteps {
  template <int Chains, class Visit>
  INGOT_INLINE void each(const Visit& visit) const {
    deal<Chains, 0, 1>(count, [&](int chain, Index i) INGOT_INLINE_LAMBDA {
      visit(chain, Offsets{positions[i] * StrideA, positions[i] * StrideB});
    });
  }

  const std::int32_t* positions;
  Index count;
  [[no_unique_address]] NoSizes sizes{};
};

// The same steps, each of which also fetches one line of memory into the second-level cache. The lines may
// lie outside any object, so no pointer to them is computed.
template <class Steps>
struct FetchingSteps : Steps {
  template <int Chains, class Visit>
  INGOT_INLINE void each(const Visit& visit) const {
    std::uintptr_t line = first_line;
    Steps::template each<Chains>([&](int chain, Offsets at) INGOT_INLINE_LAMBDA {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
      line += line_bytes;
      visit(chain, at);
    });
  }

  std::uintptr_t first_line;
};

// Multiplies a block of rows by `Width` columns. The sums go to `tile`, whose rows are `Pitch` vectors apart,
// or are added to it. A small block splits the depth into several chains, so that it is not bound by latency.
// A single row may span several panels of `Pitch` vectors, which are `NextPanel` apart in B.
template <class Terms, int Width, int Pitch, Index NextPanel = 0, class Rows, class TB, class Steps>
INGOT_INLINE void multiply_block(Rows a, const TB* b, Steps steps, typename Terms::Sum* tile,
                                 bool accumulate) {
  using Sum = typename Terms::Sum;
  constexpr int height = Rows::height;
  constexpr int vectors = ceil_div(Width, Sum::width);
  constexpr int last = vectors - 1;
  constexpr int last_lanes = Width - last * Sum::width;
  constexpr int size = height * vectors;
  constexpr int chains = most(1, chains_wanted / size);

  Sum sums[chains * size];
#pragma GCC unroll 32
  for (int i = 0; i < chains * size; ++i) sums[i] = typename Sum::Element{0};

  steps.template each<chains>([&](int chain, Offsets at) INGOT_INLINE_LAMBDA {
    Sum columns[vectors];
#pragma GCC unroll 8
    for (int v = 0; v + 1 < vectors; ++v)
      columns[v] = Terms::template from_b<Sum::width>(b + at.b + v / Pitch * NextPanel, v % Pitch);
    columns[last] = Terms::template from_b<last_lanes>(b + at.b + last / Pitch * NextPanel, last % Pitch);
#pragma GCC unroll 16
    for (int row = 0; row < height; ++row) {
      const Sum factor = Terms::from_a(a[row], at.a, steps.sizes);
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        Sum& sum = sums[chain * size + row * vectors + v];
        sum = Terms::add(sum, factor, columns[v]);
      }
    }
  });

  if constexpr (chains > 1) {
#pragma GCC unroll 8
    for (int i = chains * size - 1; i >= size; --i) {
      Sum& parent = sums[(i / size - 1) / 2 * size + i % size];  // the chains form a binary tree
      parent = parent + sums[i];
    }
  }
  if (accumulate) {
#pragma GCC unroll 32
    for (int i = 0; i < size; ++i) sums[i] = sums[i] + tile[i / vectors * Pitch + i % vectors];
  }
#pragma GCC unroll 32
  for (int i = 0; i < size; ++i) tile[i / vectors * Pitch + i % vectors] = sums[i];
}

// The same, compiled once for all like products.
template <class Terms, int Width, int Pitch, class Rows, class TB, class Steps>
INGOT_KERNEL void call_multiply_block(Rows a, const TB* b, Steps steps, typename Terms::Sum* tile,
                                      bool accumulate) {
  multiply_block<Terms, Width, Pitch>(a, b, steps, tile, accumulate);
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
