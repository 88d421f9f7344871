// One row of rectified integers is mostly zeros. Its product lists the groups of terms that are not, and
// reads only their weights.
#pragma once

#include "ingot/kernels/arithmetic.hpp"
#include "ingot/kernels/dot.hpp"
#include "ingot/kernels/steps.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Fewer words would not repay the list, and more would take too much of the stack.
constexpr bool repays_listing(Index words) { return INGOT_COMPRESSES && 64 <= words && words <= 1024; }

// The depth of a BlockedProduct, whose one row is `row()`. A word is the `Group` terms of one step.
// `Unit` divides the Scale of each panel, and is multiplied in while the words are listed.
template <class T, Index Words, int Group, int Unit>
class NonzeroDepth {
 public:
  static constexpr bool blocked = false;

  INGOT_INLINE explicit NonzeroDepth(const T* dense) {
    constexpr int step = lanes<std::int32_t>;
    Index count = 0;
    Vec<std::int32_t> places = iota<std::int32_t, step>() * (Group * Unit);
    const auto keep = [&](Batch<std::int32_t> words) INGOT_INLINE_LAMBDA {
      const auto is_zero = to_batch<std::int32_t>(to_native(words) == 0);
      keep_nonnegative(is_zero, words, words_ + count);
      count += keep_nonnegative(is_zero, places.part[0], places_ + count);
      places = places + step * Group * Unit;
    };
#pragma GCC unroll 4
    for (Index first = 0; first + step <= Words; first += step) keep(load_words(dense + first * Group));
    if constexpr (Words % step != 0)
      keep(load_first_words(dense + Words / step * step * Group, Words % step));
    // Zeros fill the last turn of the loop, so that it has no tail whose length would be mispredicted.
    for (std::int32_t* list : {words_, places_}) __builtin_memset(list + count, 0, turn * sizeof *list);
    count_ = round_up(count, turn);
  }

  [[nodiscard]] INGOT_INLINE const T* row() const { return reinterpret_cast<const T*>(words_); }

  template <Index Scale>
  struct Steps {
    static constexpr bool jumps = true;

    template <int Chains, class Skips, class Visit>
    INGOT_INLINE void each(const Skips& /*skips*/, const Visit& visit) const {
      for (Index first = 0; first < count; first += turn) {
#pragma GCC unroll 8
        for (int i = 0; i < turn; ++i)
          visit(i % Chains,
                Offsets{(first + i) * Group, static_cast<std::uint32_t>(places[first + i]) * (Scale / Unit)});
      }
    }

    const std::int32_t* places;
    Index count;
    [[no_unique_address]] NoSizes sizes{};
  };

  [[nodiscard]] INGOT_INLINE Index blocks() const { return 1; }
  [[nodiscard]] INGOT_INLINE Offsets origin(Index /*block*/) const { return {}; }
  template <Index Scale>
  [[nodiscard]] INGOT_INLINE Steps<Scale> steps(Index /*block*/) const {
    return {places_, count_};
  }

 private:
  static constexpr int turn = 8;
  std::int32_t words_[Words + 2 * turn], places_[Words + 2 * turn];
  Index count_;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
