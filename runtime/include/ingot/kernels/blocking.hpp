// The loops around the microkernel: blocks of rows for the registers, and blocks of depth for the caches.
#pragma once

#include "ingot/kernels/large_pairs.hpp"
#include "ingot/kernels/microkernel.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The part of a panel that is swept again for each block of rows. It is to stay in the second-level cache.
inline constexpr Index panel_bytes = 256 * 1024;

// Rows beyond this would not have a general register each, or might share one set of the first-level cache.
inline constexpr int scattered_rows = 8;

// The most rows for which `vectors` sums each leave registers for the operands.
constexpr int tallest_block(int vectors, bool rows_are_adjacent) {
  return least(vector_registers * 3 / 4 / vectors, rows_are_adjacent ? 16 : scattered_rows);
}

// The heights of the blocks that cover `Extent` rows: `tall` while they last, then `low`, then single rows.
template <Size Extent, int Tallest, int Vectors>
struct Heights {
  static constexpr Index rows = Extent.fixed();
  static constexpr int tall = rows > 0 ? ceil_div(rows, ceil_div(rows, Tallest)) : Tallest;
  static constexpr int low = Extent.is_multiple_of(tall) ? 0 : rows > 0 ? rows % tall : Vectors > 1 ? 2 : 4;
  static constexpr bool single =
      Extent.varies() && low != 0 && (!Extent.is_multiple_of(low) || tall % low != 0);
};

// Depth in blocks along one axis: the outermost whose inner axes fit in a block. Loops' strides in B count
// multiples of the `Scale` that each panel states.
template <auto Loops, Index BlockDepth, bool NeedsSizes>
class StridedDepth {
  static constexpr int cut_axis() {
    int axis = 0;
    while (Loops.volume(axis + 1).varies() || Loops.volume(axis + 1).fixed() > BlockDepth) ++axis;
    return axis;
  }

  static constexpr int axis = cut_axis();
  static constexpr Size size = Loops.extent[axis];
  static constexpr Index extent = size.fixed();
  static constexpr Index longest = BlockDepth / Loops.volume(axis + 1).fixed();
  static constexpr Index length = size.varies() ? longest : ceil_div(extent, ceil_div(extent, longest));
  static constexpr bool may_be_empty = Loops.volume().entry != Size::no_entry;
  static constexpr auto outer = Loops.slice(0, axis);

  static constexpr auto inner(Index scale) {
    auto own = Loops.slice(axis, Loops.rank);
    own.extent[0] = extent > 0 && extent % length == 0 ? Size(length) : batch;
    for (Size& stride : own.b) stride = stride * scale;
    return own;
  }

 public:
  static constexpr auto loops = Loops;
  static constexpr bool blocked = axis > 0 || size.most() == 0 || size.most() > length;

  INGOT_INLINE explicit StridedDepth(Sizes sizes) : sizes_(sizes) {}

  [[nodiscard]] INGOT_INLINE Sizes sizes() const { return sizes_; }

  // An empty depth has one block of no steps, which gives zeros.
  [[nodiscard]] INGOT_INLINE Index blocks() const {
    return is_empty() ? 1 : turns_of<outer>(sizes_) * cuts();
  }

  [[nodiscard]] INGOT_INLINE Offsets origin(Index block) const {
    if (is_empty()) return {};
    const Offsets start = locate<outer>(block / cuts(), sizes_);
    return {start.a + first(block) * resolve<Loops.a[axis]>(sizes_),
            start.b + first(block) * resolve<Loops.b[axis]>(sizes_)};
  }

  template <Index Scale>
  [[nodiscard]] INGOT_INLINE auto steps(Index block) const {
    return StridedSteps<inner(Scale), NeedsSizes>{
        is_empty() ? 0 : least(length, resolve<size>(sizes_) - first(block)), sizes_};
  }

  [[nodiscard]] INGOT_INLINE Index steps_in(Index block) const {
    return steps<1>(block).count * Loops.volume(axis + 1).fixed();
  }

 private:
  [[nodiscard]] INGOT_INLINE bool is_empty() const { return may_be_empty && turns_of<Loops>(sizes_) == 0; }
  [[nodiscard]] INGOT_INLINE Index cuts() const { return ceil_div(resolve<size>(sizes_), length); }
  [[nodiscard]] INGOT_INLINE Index first(Index block) const {
    return (axis > 0 ? block % cuts() : block) * length;
  }

  Sizes sizes_;
};

// One pass of a block of rows over a block of a panel's depth.
struct Sweep {
  Index panel;
  Index block;
  Index turn;  // counts the passes over that block
  Index pace;  // bytes of the next block that a pass fetches at each step
};

// B's panels, in place (PackedDepth = 0) or packed one after another with whole vectors. One step takes
// `StepBytes` of each column.
template <class TB, class Columns, Index PackedDepth, Index StepBytes = sizeof(TB)>
struct PanelsOfB {
  static constexpr bool decodes = false;
  // The partial sums that wait on the stack between blocks of depth.
  static constexpr Index tile_bytes = 32 * 1024;

  static constexpr int readable(int width) {
    return PackedDepth > 0 ? round_up(width, Columns::Sum::width) : width;
  }
  static constexpr Index scale(int width) { return PackedDepth > 0 ? readable(width) : 1; }

  static constexpr Index distance = Columns::width * most(PackedDepth, 1);
  static constexpr Index bytes_per_panel = distance * sizeof(TB);

  // Whether B is too large to be found in the cache, and is read from start to end.
  static constexpr bool streams() {
    if constexpr (Columns::varies) {
      return false;
    } else {
      return PackedDepth > 0 && Columns::count * bytes_per_panel > panel_bytes;
    }
  }

  INGOT_INLINE const TB* operator[](Index panel) const { return data + panel * distance; }

  template <int Width>
  [[nodiscard]] INGOT_INLINE const TB* block(Index panel, Index first_step) const {
    constexpr Index step = scale(Width);
    return (*this)[panel] + first_step * step;
  }

  // For prefetching: the bytes that one step reads, and the address after `steps` steps from `first_step`.
  static constexpr Index bytes_per_step = Columns::width * StepBytes;
  template <int Width>
  [[nodiscard]] INGOT_INLINE std::uintptr_t next_block(Index panel, Index first_step, Index steps) const {
    return reinterpret_cast<std::uintptr_t>(block<Width>(panel, first_step)) +
           steps * scale(Width) * StepBytes;
  }

  const TB* data;
};

// Computes a range of rows and panels of one matrix product. `Rows` says where A's rows and their results
// lie. `Pairs` are B's LargePairs, if it has them listed. `CachedRows`, unless 0, are the most of A's that
// stay in the cache.
template <class Terms, class Columns, class Rows, class Depth, class B, class Pairs = void,
          Index CachedRows = 0>
struct BlockedProduct {
  using Sum = typename Terms::Sum;
  using Height = typename Rows::Height;

  static constexpr bool blocked = std::remove_cvref_t<Depth>::blocked;
  // Rows that go through all panels together.
  static constexpr Index most_chunk =
      round_down(B::tile_bytes / sizeof(Sum) / Columns::vectors, Height::tall);
  static constexpr Index chunk = CachedRows > 0 ? least(most_chunk, round_up(CachedRows, Height::tall))
                                                : most_chunk;

  template <class Epilogue>
  INGOT_INLINE void run(Range row_range, Range panels, const Epilogue& epilogue) const {
    Sum tile[(blocked ? least(chunk, Rows::most_rows) : Height::tall) * Columns::vectors];
    const Index blocks = depth.blocks();
    if constexpr (!Columns::varies) {
      if constexpr (Columns::count == 1) panels = {0, 1};
      if constexpr (Height::tall == 1 && !blocked && Columns::width % Sum::width == 0 && !B::decodes)
        panels.begin = run_single_row(panels, epilogue);
    }
    for (Index first = row_range.begin; first < row_range.end; first += chunk) {
      const Index end = least(first + chunk, row_range.end);
      const Index pace =
          B::streams() ? Fetching::pace_for(B::bytes_per_step, (end - first) / Height::tall) : 0;
      for (Index panel = panels.begin; panel < panels.end; ++panel) {
        for (Index block = 0; block < blocks; ++block) {
          if constexpr (B::decodes) decode(panel, block);
          for (Index row = first, turn = 0; row < end; ++turn) {
            Sum* sums = tile + (blocked ? (row - first) * Columns::vectors : 0);
            const Sweep sweep{panel, block, turn, pace};
            const int height = Columns::width == Columns::last_width || columns.is_whole(panel)
                                   ? multiply_next<Columns::width>({row, end}, sweep, sums)
                                   : multiply_next<Columns::last_width>({row, end}, sweep, sums);
            if (block + 1 == blocks) {
              rows.each_site(row, height, [&](auto at, int i) INGOT_INLINE_LAMBDA {
                columns.finish(at, panel, sums + i * Columns::vectors, epilogue);
              });
            }
            row += height;
          }
        }
      }
    }
  }

  INGOT_INLINE void decode(Index panel, Index block) const {
    const Range steps{depth.origin(block).b, depth.origin(block).b + depth.steps_in(block)};
    if (columns.is_whole(panel)) {
      b.template decode<Columns::width>(panel, steps);
    } else {
      b.template decode<Columns::last_width>(panel, steps);
    }
  }

  // A single row cannot fill the registers from one panel, so it takes several at once, and its sums stay
  // there for the epilogue. Returns the first panel that is left over.
  template <class Epilogue>
  INGOT_INLINE Index run_single_row(Range panels, const Epilogue& epilogue) const {
    constexpr Index whole = Columns::columns / Columns::width;
    constexpr int together = least(whole, most(1, chains_wanted / Columns::vectors));
    const Index end = panels.begin + round_down(least(panels.end, whole) - panels.begin, together);
    for (Index panel = panels.begin; panel < end; panel += together) {
      Sum sums[together * Columns::vectors];
      multiply_block<Terms, together * Columns::width, Columns::vectors, B::distance>(
          rows.template block<1>(0, 0), b[panel], depth.template steps<B::scale(Columns::width)>(0), sums,
          false);
      rows.each_site(0, 1, [&]<class At>(At at, int /*row*/) INGOT_INLINE_LAMBDA {
#pragma GCC unroll 8
        for (int v = 0; v < together * Columns::vectors; ++v) {
          at.index[At::vector_axis] = panel * Columns::width + v * Sum::width;
          epilogue(at, sums[v]);
        }
      });
    }
    return end;
  }

  // Multiplies the tallest block that the remaining rows fill, and returns its height.
  template <int Width>
  INGOT_INLINE int multiply_next(Range remaining, Sweep sweep, Sum* sums) const {
    const Index count = remaining.end - remaining.begin;
    if constexpr (Height::single) {
      if (count < Height::low) return multiply<Width, 1>(remaining.begin, sweep, sums);
    }
    if constexpr (Height::low != 0) {
      if (count < Height::tall) return multiply<Width, Height::low>(remaining.begin, sweep, sums);
    }
    return multiply<Width, Height::tall>(remaining.begin, sweep, sums);
  }

  template <int Width, int Count, class Own = Terms>
  INGOT_INLINE int multiply(Index row, Sweep sweep, Sum* sums) const {
    if constexpr (!std::is_void_v<Pairs> && Count > 1 && std::is_same_v<Own, Terms>) {
      if (Pairs::are_few(b.data, sweep.panel)) {
        multiply<Width, Count, GroupedTerms<std::uint8_t, std::int8_t, true>>(row, sweep, sums);
        if (sweep.block + 1 == depth.blocks()) {
          Pairs::template mend<Depth::loops, ceil_div(Width, Sum::width)>(
              rows.template block<Count>(row, 0), b.data, sweep.panel, depth.sizes(), sums);
        }
        return Count;
      }
    }
    const bool accumulate = blocked && sweep.block > 0;
    const Offsets origin = depth.origin(sweep.block);
    auto left = rows.template block<Count>(row, origin.a);
    const auto* right = b.template block<Width>(sweep.panel, origin.b);
    auto steps = depth.template steps<B::scale(Width)>(sweep.block);
    if constexpr (Height::tall == 1) {  // a call would be much of its time
      multiply_block<Own, B::readable(Width), Columns::vectors>(left, right, steps, sums, accumulate);
    } else if constexpr (B::streams() && Count > 1) {
      // Only the first sweep would wait for memory, which would then stand idle. So each fetches a share of
      // the next block. A single row is bound by its loads, and has no time to spare for that.
      const Index length = depth.steps_in(sweep.block);
      const Fetching ahead{
          b.template next_block<Width>(sweep.panel, origin.b, length) + sweep.turn * length * sweep.pace,
          sweep.pace};
      call_multiply_block<Own, B::readable(Width), Columns::vectors, decltype(left)>(
          left, right, FetchingSteps<decltype(steps)>{steps, ahead}, sums, accumulate);
    } else {
      call_multiply_block<Own, B::readable(Width), Columns::vectors, decltype(left)>(left, right, steps, sums,
                                                                                     accumulate);
    }
    return Count;
  }

  Rows rows;
  Depth depth;
  B b;
  [[no_unique_address]] Columns columns;
};

// How the depth of a product is taken, given the strides of its depth axes in A and, unless packed, in B.
template <class Shape, bool IsPacked, auto Loops>
struct DepthPlan {
  using TA = typename Shape::A;
  using TB = typename Shape::B;
  using Columns = ProductPanels<Shape>;

  static constexpr int group = IsPacked ? dot_group<TA, TB, typename Shape::C> : 1;
  static constexpr int last = Loops.rank - 1;
  static constexpr bool gathered = group > 1 &&
                                   (Loops.a[last] != 1 || !Loops.extent[last].is_multiple_of(group));

  static constexpr auto in_groups() {
    auto loops = gathered ? decltype(Loops){1, {round_up(Loops.volume().fixed(), group)}, {1}, {1}} : Loops;
    loops.extent[loops.rank - 1].factor /= group;
    loops.a[loops.rank - 1].factor *= group;
    loops.b[loops.rank - 1].factor *= group;
    return loops;
  }

  using Terms =
      std::conditional_t<group == 1, SingleTerms<TA, TB, typename Shape::C>,
                         std::conditional_t<gathered, GatheredTerms<TA, TB, Shape::pairs_fit, Loops>,
                                            GroupedTerms<TA, TB, Shape::pairs_fit>>>;
  // A block of rows takes only part of each cache line of a transposed A, so A is to stay in cache too.
  static constexpr Index shared_rows = Loops.a[last].varies() || Loops.a[last].fixed() > 1
                                           ? least(Shape::Rows::extent.fixed(), 128)
                                           : 0;
  using Depth =
      StridedDepth<in_groups(), panel_bytes / (Columns::vectors * register_bytes + shared_rows * sizeof(TA)),
                   Loops.has_varying_strides()>;
  using B =
      PanelsOfB<TB, Columns, IsPacked ? round_up(Loops.volume().fixed(), group) : 0, group * sizeof(TB)>;

  using Pairs = std::conditional_t<lists_large_pairs<Shape> && IsPacked && !gathered && !Shape::pairs_fit,
                                   LargePairs<Columns, Loops.volume().fixed()>, void>;

  template <class Rows>
  using Kernel = BlockedProduct<Terms, Columns, Rows, Depth, B, Pairs, shared_rows>;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
