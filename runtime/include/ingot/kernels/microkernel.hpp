// The register-blocked core of every dense product. It knows no epilogue, so like products share its code.
#pragma once

#include "ingot/kernels/dot.hpp"
#include "ingot/kernels/multiply_add.hpp"
#include "ingot/kernels/steps.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Independent sums that keep two multiply-add units with a latency of four busy. Without vectors, each
// lane is a chain of its own.
inline constexpr int chains_wanted = INGOT_HAS_VECTORS ? 8 : 4;

// One term at each step, with both operands widened to the sum's type.
template <class TA, class TB, class TC>
struct SingleTerms {
  using Sum = Vec<TC>;
  static constexpr bool reads_lanes = false;

  INGOT_INLINE static Sum from_a(const TA* row, Index offset, Sizes /*sizes*/) {
    return static_cast<TC>(row[offset]);
  }

  template <int Live>
  INGOT_INLINE static Sum from_b(const TB* step, int vector) {
    return convert<TC>(load_lanes<lanes<TC>, Live>(step + vector * lanes<TC>));
  }

  INGOT_INLINE static Sum add(Sum sum, Sum a, Sum b) { return fma(a, b, sum); }
  INGOT_INLINE static TC add_to_lane(TC sum, TC a, TC b) {
    if constexpr (std::is_integral_v<TC>) return scalar::add(sum, scalar::mul(a, b));
    return sum + a * b;
  }
};

// As many narrow integers at each step as fill a lane. They are neighbours in A, and packing made them so in
// B.
template <class TA, class TB, bool PairsFit>
struct GroupedTerms {
  using Sum = Vec<std::int32_t>;
  static constexpr bool reads_lanes = true;  // each step takes the next 32 bits of a row
  static constexpr bool widens_bytes = sizeof(TA) == 1 && !ByteDot<TA, TB, PairsFit>::takes;

  INGOT_INLINE static Sum from_a(const TA* row, Index offset, Sizes /*sizes*/) {
    return Sum(repeated_word(row + offset));
  }

  template <int Live>
  INGOT_INLINE static Sum from_b(const TB* step, int vector) {
    return Sum(load_words(step + vector * lanes<TB>));
  }

  INGOT_INLINE static Sum add(Sum sum, Sum a, Sum b) {
    return Sum(add_dot<TA, TB, PairsFit>(sum.part[0], a.part[0], b.part[0]));
  }
  INGOT_INLINE static std::int32_t add_to_lane(std::int32_t sum, std::int32_t a, std::int32_t b) {
    return add_word_dot<TA, TB>(sum, a, b);
  }
};

// The same where a group is scattered in A, or cut short by the end of the depth. Offsets count depth.
template <class TA, class TB, bool PairsFit, auto Depth>
struct GatheredTerms : GroupedTerms<TA, TB, PairsFit> {
  static constexpr bool reads_lanes = false;

  INGOT_INLINE static Vec<std::int32_t> from_a(const TA* row, Index depth, Sizes sizes) {
    constexpr Index end = Depth.volume().fixed();
    std::uint32_t group = 0;
    if constexpr (constexpr Index terms = 4 / sizeof(TA);
                  Depth.rank == 1 && Depth.a[0] == 1 && end >= terms) {
      if (depth + terms <= end) return Vec<std::int32_t>(repeated_word(row + depth));
      __builtin_memcpy(&group, row + end - terms, sizeof group);
      return static_cast<std::int32_t>(group >> 8 * sizeof(TA) * (round_up(end, terms) - end));
    }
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

// Tells where all rows of a block hold only zeros for a line of steps, as they do in the padding above and
// below a picture. Such integer terms add nothing. The test is cheap for other lines, which as a rule fail it
// in their first registers.
template <class Terms, class Rows>
struct ZeroLines {
  INGOT_INLINE bool operator()([[maybe_unused]] Index offset, [[maybe_unused]] Index steps) const {
    if constexpr (Terms::reads_lanes) {
      using Bits = Native<std::int32_t>;
      if (steps < 2 * lanes<std::int32_t>) return false;
      for (Index step = 0; step < steps; step += lanes<std::int32_t>) {
        Bits merged{};
#pragma GCC unroll 16
        for (int row = 0; row < Rows::height; ++row) {
          Bits own;
          const auto* line = reinterpret_cast<const char*>(a[row] + offset);
          __builtin_memcpy(&own, line + least(step, steps - lanes<std::int32_t>) * sizeof(std::int32_t),
                           sizeof own);
          merged |= own;
        }
        if (any(Vec<std::int32_t>(to_batch<std::int32_t>(merged)) != 0)) return false;
      }
    }
    return Terms::reads_lanes;
  }

  const Rows& a;
};

// Adds one step's terms to a block of sums. row(i) gives the factor of row i, and `columns` are B's.
template <int Height, int Vectors, class Sum, class Row, class Add>
INGOT_INLINE void add_outer_product(Sum* sums, const Row& row, const Sum* columns, const Add& add) {
#pragma GCC unroll 16
  for (int i = 0; i < Height; ++i) {
    const Sum factor = row(i);
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) sums[i * Vectors + v] = add(sums[i * Vectors + v], factor, columns[v]);
  }
}

template <class Terms>
inline constexpr bool widens_in_runs = requires {
  requires Terms::reads_lanes && Terms::widens_bytes;
};

// Bytes that no instruction multiplies become 16-bit integers. For A that is done a register at a time and
// through memory, from which a broadcast is a plain load. Widening A's terms one by one would take as long as
// the products.
template <class Terms, int Vectors, class Rows, class TB, class Steps>
INGOT_INLINE void add_widened_terms(Vec<std::int32_t>* sums, const Rows& a, const TB* b, Steps steps) {
  using Sum = Vec<std::int32_t>;
  using TA = std::remove_cvref_t<decltype(*a[0])>;
  steps.template each_run<Sum::width>(ZeroLines<Terms, Rows>{a}, [&](Offsets at,
                                                                     Index count) INGOT_INLINE_LAMBDA {
    alignas(Sum) std::int32_t pairs[2][Rows::height][Sum::width];
#pragma GCC unroll 16
    for (int row = 0; row < Rows::height; ++row) {
      const Batch<std::int32_t> bytes =
          count == Sum::width ? load_words(a[row] + at.a) : load_first_words(a[row] + at.a, count);
      widened_bytes<TA, 0>(bytes).store(pairs[0][row]);
      widened_bytes<TA, 1>(bytes).store(pairs[1][row]);
    }
    const auto add_half = [&]<int Parity>(Index step) INGOT_INLINE_LAMBDA {
      Sum columns[Vectors];
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) {
        const Sum bytes = Terms::template from_b<Sum::width>(b + at.b + step * Steps::stride_in_b, v);
        columns[v] = Sum(widened_bytes<TB, Parity>(bytes.part[0]));
      }
      add_outer_product<Rows::height, Vectors>(
          sums, [&](int row) INGOT_INLINE_LAMBDA { return Sum(pairs[Parity][row][step]); }, columns,
          [](Sum sum, Sum x, Sum y)
              INGOT_INLINE_LAMBDA { return Sum(add_short_dot(sum.part[0], x.part[0], y.part[0])); });
      __asm__("" ::: "memory");  // B is loaded again for the other half, as no register is left to keep it
    };
#pragma GCC unroll 1
    for (Index step = 0; step < count; ++step) {
      add_half.template operator()<0>(step);
      add_half.template operator()<1>(step);
    }
  });
}

// Where the CPU has no vectors, the C++ compiler keeps a loop's vectors in memory, but its scalars in
// registers.
template <class Terms, int Vectors, int LastLanes, int Pitch, Index NextPanel, class Rows, class TB,
          class Steps>
INGOT_INLINE void add_terms_by_lane(typename Terms::Sum* sums, const Rows& a, const TB* b, Steps steps) {
  using Sum = typename Terms::Sum;
  typename Sum::Element totals[Rows::height * Vectors][Sum::width] = {};
  steps.template each<1>([](Index, Index) { return false; },
                         [&](int /*chain*/, Offsets at) INGOT_INLINE_LAMBDA {
#pragma GCC unroll 8
                           for (int v = 0; v < Vectors; ++v) {
                             const TB* step = b + at.b + v / Pitch * NextPanel;
                             const Sum column = v + 1 < Vectors
                                                    ? Terms::template from_b<Sum::width>(step, v % Pitch)
                                                    : Terms::template from_b<LastLanes>(step, v % Pitch);
#pragma GCC unroll 16
                             for (int row = 0; row < Rows::height; ++row) {
                               const auto factor = Terms::from_a(a[row], at.a, steps.sizes)[0];
                               auto& own = totals[row * Vectors + v];
#pragma GCC unroll 16
                               for (int lane = 0; lane < Sum::width; ++lane)
                                 own[lane] = Terms::add_to_lane(own[lane], factor, column[lane]);
                             }
                           }
                         });
#pragma GCC unroll 32
  for (int i = 0; i < Rows::height * Vectors; ++i)
    sums[i] = generate<typename Sum::Element, Sum::width>([&](int lane) { return totals[i][lane]; });
}

// Multiplies a block of rows by `Width` columns. The sums go to `tile`, whose rows are `Pitch` vectors apart,
// or are added to it. A small block splits the depth into several chains, so that it is not bound by latency.
// A single row may span several panels of `Pitch` vectors, which are `NextPanel` apart in B.
template <class Terms, int Width, int Pitch, Index NextPanel = 0, class Rows, class TB, class Steps>
INGOT_INLINE void multiply_block(const Rows& a, const TB* b, Steps steps, typename Terms::Sum* tile,
                                 bool accumulate) {
  using Sum = typename Terms::Sum;
  constexpr int height = Rows::height;
  constexpr int vectors = ceil_div(Width, Sum::width);
  constexpr int last = vectors - 1;
  constexpr int last_lanes = Width - last * Sum::width;
  constexpr int size = height * vectors;
  constexpr bool widens = height > 1 && widens_in_runs<Terms>;
  constexpr int chains = widens || !INGOT_HAS_VECTORS ? 1 : most(1, chains_wanted / size);

  Sum sums[chains * size];
#pragma GCC unroll 32
  for (int i = 0; i < chains * size; ++i) sums[i] = typename Sum::Element{0};

  if constexpr (!INGOT_HAS_VECTORS) {
    add_terms_by_lane<Terms, vectors, last_lanes, Pitch, NextPanel>(sums, a, b, steps);
  } else if constexpr (widens) {
    add_widened_terms<Terms, vectors>(sums, a, b, steps);
  } else {
    steps.template each<chains>(ZeroLines<Terms, Rows>{a}, [&](int chain, Offsets at) INGOT_INLINE_LAMBDA {
      const TB* step = b + at.b;
      if constexpr (vectors > 1 && requires { Steps::jumps; }) step = without_index(step);
      Sum columns[vectors];
#pragma GCC unroll 8
      for (int v = 0; v + 1 < vectors; ++v)
        columns[v] = Terms::template from_b<Sum::width>(step + v / Pitch * NextPanel, v % Pitch);
      columns[last] = Terms::template from_b<last_lanes>(step + last / Pitch * NextPanel, last % Pitch);
      // This is add_outer_product written out, as every product would pay for its layers in build time.
      Sum* own = sums + chain * size;
#pragma GCC unroll 16
      for (int row = 0; row < height; ++row) {
        const Sum factor = Terms::from_a(a[row], at.a, steps.sizes);
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v)
          own[row * vectors + v] = Terms::add(own[row * vectors + v], factor, columns[v]);
      }
    });
  }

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

// A list of rows is passed by reference. A copy would load it in wider pieces than it was just stored in, and
// so wait for all earlier stores.
template <class Rows>
using Passed = std::conditional_t<(sizeof(Rows) > 2 * sizeof(void*)), const Rows&, Rows>;

// multiply_block, compiled once for all like products.
template <class Terms, int Width, int Pitch, class Rows, class TB, class Steps>
INGOT_KERNEL void call_multiply_block(Passed<Rows> a, const TB* b, Steps steps, typename Terms::Sum* tile,
                                      bool accumulate) {
  multiply_block<Terms, Width, Pitch, 0, Rows>(a, b, steps, tile, accumulate);
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
