// Groups rows or slots by a small key, in linear time and bounded stack.
#pragma once

#include "ingot/kernels/product_shape.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

inline constexpr Index radix = 2048;

// Writes item(0) ... item(count - 1) to `sorted`, stably ordered by a digit below `Digits`.
template <Index Digits, class Item, class Digit>
INGOT_INLINE void counting_sort(Index count, const Item& item, const Digit& digit, std::int32_t* sorted) {
  std::int32_t next[Digits] = {};
  for (Index i = 0; i < count; ++i) ++next[digit(item(i))];
  std::int32_t total = 0;
  for (std::int32_t& start : next) {
    const std::int32_t size = start;
    start = total;
    total += size;
  }
  for (Index i = 0; i < count; ++i) {
    const std::int32_t moved = item(i);
    sorted[next[digit(moved)]++] = moved;
  }
}

// Stably orders positions by keys[position], which is below `Keys`. The passes alternate between the two
// buffers, and the one with the result is returned.
template <Index Keys, Index Unit = 1>
[[gnu::noinline]] std::int32_t* sort_by_key(const std::int32_t* keys, Index count, std::int32_t* positions,
                                            std::int32_t* spare) {
  constexpr bool last = Keys <= Unit * radix;
  counting_sort<last ? ceil_div(Keys, Unit) : radix>(
      count, [=](Index i) { return positions[i]; },
      [=](std::int32_t position) {
        const std::size_t digits = static_cast<std::uint32_t>(keys[position]) / Unit;
        return last ? digits : digits % radix;
      },
      spare);
  if constexpr (last) {
    return spare;
  } else {
    return sort_by_key<Keys, Unit * radix>(keys, count, spare, positions);
  }
}

// Calls visit(key, run) for each run of `sorted` whose positions have equal keys.
template <class Visit>
INGOT_INLINE void each_run(const std::int32_t* keys, const std::int32_t* sorted, Range range,
                           const Visit& visit) {
  for (Index begin = range.begin; begin < range.end;) {
    const std::int32_t key = keys[sorted[begin]];
    Index end = begin + 1;
    while (end < range.end && keys[sorted[end]] == key) ++end;
    visit(Index{key}, Range{begin, end});
    begin = end;
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
