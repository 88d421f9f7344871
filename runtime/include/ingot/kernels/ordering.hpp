// Running sums and sorting, along the last axis.
#pragma once

#include <algorithm>

#include "ingot/kernels/routine.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Floats are summed as doubles, so that a long row stays accurate.
template <class T>
using RunningSum = std::conditional_t<std::is_floating_point_v<T>, double, T>;

// An unsigned number that sorts as x does, with NaN last and one key for both zeros.
template <bool Descending, class T>
INGOT_INLINE auto sorting_key(T x) {
  using Key = std::make_unsigned_t<SignedOfSize<sizeof(T)>>;
  constexpr Key sign = Key{1} << (8 * sizeof(T) - 1);
  Key key = __builtin_bit_cast(Key, x);
  if constexpr (std::is_floating_point_v<T>) {
    key = x != x ? ~Key{0} : x < 0 ? ~key : x == 0 ? sign : key | sign;
  } else if constexpr (std::is_signed_v<T>) {
    key ^= sign;
  }
  return static_cast<Key>(Descending ? ~key : key);
}

// An element with its place, which settles ties.
template <bool IsWide>
struct Ranked {
  INGOT_INLINE Ranked(std::uint64_t key, Index place)
      : both(key << 32U | static_cast<std::uint32_t>(place)) {}
  [[nodiscard]] INGOT_INLINE std::int32_t place() const { return static_cast<std::int32_t>(both); }
  INGOT_INLINE bool operator<(Ranked other) const { return both < other.both; }
  std::uint64_t both;
};

template <>
struct Ranked<true> {
  INGOT_INLINE Ranked(std::uint64_t key, Index place)
      : key(key), own_place(static_cast<std::int32_t>(place)) {}
  [[nodiscard]] INGOT_INLINE std::int32_t place() const { return own_place; }
  INGOT_INLINE bool operator<(Ranked other) const {
    return key < other.key || (key == other.key && own_place < other.own_place);
  }
  std::uint64_t key;
  std::int32_t own_place;
};

// The first `count` elements in sorted order. They are kept in a heap, so most later elements are rejected by
// one comparison with its top.
template <bool Descending, class T, class Item = Ranked<sizeof(T) == 8>>
[[gnu::noinline]] const Item* first_in_order(const T* row, Index stride, Index length, Index count,
                                             void* memory) {
  Item* const best = static_cast<Item*>(memory);
  for (Index i = 0; i < count; ++i) best[i] = {sorting_key<Descending>(row[i * stride]), i};
  if (count < length) std::make_heap(best, best + count);
  for (Index i = count; i < length; ++i) {
    const Item next{sorting_key<Descending>(row[i * stride]), i};
    if (!(next < best[0])) continue;
    std::pop_heap(best, best + count);
    best[count - 1] = next;
    std::push_heap(best, best + count);
  }
  std::sort(best, best + count);
  return best;
}

}  // namespace detail

template <class Shape, auto Slots, class X, class Result>
inline void cumsum(const Scope& scope, X x, Result result, Absent scratch) {
  using namespace detail;
  using T = typename Shape::Element;
  using Stack = typename Shape::Stack;
  constexpr int along = Stack::rank, across = most(along - 1, 0);
  const Index length = Shape::Core::count(scope), from_step = x.template stride<along>(),
              to_step = result.template stride<along>();
  // Where neighbouring rows are neighbours in memory, they go in the lanes of a vector.
  constexpr Index line = along > 0 && X::strides[across] == 1 && Result::strides[across] == 1
                             ? Stack::extents[across].fixed()
                             : 0;
  for_blocks<Stack, most(line, 1), 0, Slots>(
      scope, length * most(line / lanes<T>, 1), scratch, [&](Range places, void* /*memory*/) {
        const T* from = core_at<Stack>(x, places.begin, scope);
        T* to = core_at<Stack>(result, places.begin, scope);
        if constexpr (line > 1) {
          const auto sum_columns = [&]<int Live>(Index first) INGOT_INLINE_LAMBDA {
            Vec<RunningSum<T>, lanes<T>> total = RunningSum<T>{0};
            for (Index i = 0; i < length; ++i) {
              total = total + cast<RunningSum<T>>(load_lanes<lanes<T>, Live>(from + first + i * from_step));
              store_lanes<Live>(to + first + i * to_step, cast<T>(total));
            }
          };
          for (Index first = 0; first + lanes<T> <= line; first += lanes<T>)
            sum_columns.template operator()<lanes<T>>(first);
          if constexpr (line % lanes<T> != 0)
            sum_columns.template operator()<line % lanes<T>>(line - line % lanes<T>);
        } else {
          std::conditional_t<std::is_integral_v<T>, std::uint64_t, double> total = 0;
          for (Index i = 0; i < length; ++i) to[i * to_step] = static_cast<T>(total += from[i * from_step]);
        }
      });
}

// The places of as many first elements as the result has room for.
template <class Shape, bool Descending, Index MostKept, auto Slots, class X, class Result, class Scratch>
inline void argsort(const Scope& scope, X x, Result result, Scratch scratch) {
  using namespace detail;
  using Stack = typename Shape::Stack;
  const Index length = Shape::Core::count(scope), count = Shape::ResultCore::count(scope);
  if (count == 0) return;
  for_blocks<Stack, 1, kernel_sizes::ordering_scratch(MostKept), Slots>(
      scope, length + 16 * count, scratch, [&](Range places, void* memory) {
        const auto* best = first_in_order<Descending>(
            core_at<Stack>(x, places.begin, scope), x.template stride<Stack::rank>(), length, count, memory);
        auto* const to = core_at<Stack>(result, places.begin, scope);
        for (Index i = 0; i < count; ++i) to[i * result.template stride<Stack::rank>()] = best[i].place();
      });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
