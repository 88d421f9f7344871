// A sparse operand's active slots, listed once for all the panels that read them: by row for a product, and
// by feature for its gradient.
#pragma once

#include <span>
#include <utility>

#include "ingot/kernels/sort.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The terms of some sums, shortest first: the end of a loop whose length seldom changes is predicted well.
struct TermLists {
  // Calls visit(i, list) for each sum.
  template <class Visit>
  INGOT_INLINE void each(const Visit& visit) const {
    const std::int32_t* list = terms;
    for (Index i = 0; i < count; ++i) {
      const std::int32_t* const next = list + 1 + *list;
      visit(i, list);
      list = next;
    }
  }

  const std::int32_t* targets;  // the row of the result that each sum is for
  const std::int32_t* terms;    // each sum's number of terms, and then the terms
  Index count;
};

// Writes term(indices, positions) for those of the `slots` from `begin` on that are not empty, and counts
// them. `list` has room for all slots.
template <class Term>
INGOT_INLINE Index list_active(const std::int32_t* indices, Index begin, Index slots, const Term& term,
                               std::int32_t* list) {
  constexpr int step = lanes<std::int32_t>;
  Index count = 0;
  const Index whole = round_down(slots, step);
  for (Index slot = 0; slot < whole; slot += step) {
    const Index position = begin + slot;
    const auto features = load_lanes<step>(indices + position);
    const auto terms = term(features, iota<std::int32_t, step>() + static_cast<std::int32_t>(position));
    count += keep_nonnegative(features.part[0], terms.part[0], list + count);
  }
  for (Index slot = whole; slot < slots; ++slot) {
    const Index position = begin + slot;
    list[count] = term(indices[position], static_cast<std::int32_t>(position));
    count += static_cast<Index>(indices[position] >= 0);
  }
  return count;
}

template <Index Slots>
INGOT_INLINE std::int32_t row_of(std::uint32_t position) {
  return static_cast<std::int32_t>(position / std::uint32_t{Slots});
}

// A slot's term is its position, which finds both its row and its value.
struct ByPosition {
  template <class Integer>
  INGOT_INLINE Integer operator()(Integer /*index*/, Integer position) const {
    return position;
  }
};

// Without values, a term need only say which of `Rows` rows to read. If it fits, that is the row's offset at
// `Stride`, which saves a multiplication in each panel.
template <Index Rows, Index Stride>
struct ByOffset {
  static constexpr std::int32_t scale = 0 < Stride && Stride <= INT32_MAX / Rows ? Stride : 1;

  template <class Integer>
  INGOT_INLINE Integer operator()(Integer row, Integer /*position*/) const {
    return row * scale;
  }

  template <Index PanelStride>
  INGOT_INLINE static Index offset(std::uint32_t term) {
    return PanelStride == scale ? static_cast<Index>(term) : static_cast<Index>(term / scale) * PanelStride;
  }
};

template <Index Longest, class Length>
INGOT_INLINE void order_by_length(Index count, const Length& length, std::int32_t* order) {
  constexpr Index last = least(Longest, 63);
  counting_sort<last + 1>(
      count, [](Index i) { return i; }, [&](std::int32_t i) { return least(length(i), last); }, order);
}

// A sum for each row, of the table's rows that it names. `scratch` has Slots + 2 elements for each row.
template <Index Slots, class Term>
[[gnu::noinline]] TermLists list_by_row(const std::int32_t* indices, Index rows, std::int32_t* scratch) {
  std::int32_t* const order = scratch;
  std::int32_t* terms = scratch + rows;
  const auto list = [=](Index row, std::int32_t* to)
                        INGOT_INLINE_LAMBDA { return list_active(indices, row * Slots, Slots, Term{}, to); };
  order[0] = 0;
  if (rows > 1) {
    std::int32_t* const lengths = terms + Slots;
    for (Index row = 0; row < rows; ++row) lengths[row] = list(row, terms);
    order_by_length<Slots>(
        rows, [=](Index row) { return lengths[row]; }, order);
  }
  for (Index i = 0; i < rows; ++i, terms += 1 + *terms) *terms = list(order[i], terms + 1);
  return {order, scratch + rows, rows};
}

// A sum for each active feature, of the rows that have it. `scratch` has 5 elements for each slot, and one
// more. Where the features are few, each has a counter, so that every term goes straight to its place.
template <Index Slots, Index Features, class Term>
requires(Features <= radix) [[gnu::noinline]] TermLists
    list_by_feature(const std::int32_t* indices, Index rows, std::int32_t* scratch) {
  const Index slots = rows * Slots;
  const std::span positions(scratch, list_active(indices, 0, slots, ByPosition{}, scratch));
  std::int32_t* const order = scratch + slots;
  std::int32_t* const terms = scratch + 2 * slots;
  std::int32_t* const features = scratch + 4 * slots;
  std::int32_t counters[Features] = {};
  for (const std::int32_t position : positions) ++counters[indices[position]];
  Index count = 0;
  for (std::int32_t feature = 0; feature < Features; ++feature) {
    features[count] = feature;
    count += static_cast<Index>(counters[feature] != 0);
  }
  order_by_length<INT32_MAX>(
      count, [&](Index i) { return counters[features[i]]; }, order);

  // From here on, a counter says where its feature's next term goes.
  for (Index i = 0, next = 0; i < count; ++i) {
    order[i] = features[order[i]];
    const std::int32_t length = std::exchange(counters[order[i]], next + 1);
    terms[next] = length;
    next += 1 + length;
  }
  for (const std::int32_t position : positions)
    terms[counters[indices[position]]++] = Term{}(row_of<Slots>(position), position);
  return {order, terms, count};
}

// Of many features only a part is active, so the slots are sorted instead.
template <Index Slots, Index Features, class Term>
requires(Features > radix) [[gnu::noinline]] TermLists
    list_by_feature(const std::int32_t* indices, Index rows, std::int32_t* scratch) {
  const Index slots = rows * Slots;
  const Index active = list_active(indices, 0, slots, ByPosition{}, scratch);
  const std::int32_t* const sorted = sort_by_key<Features>(indices, active, scratch, scratch + slots);
  std::int32_t* const order = sorted == scratch ? scratch + slots : scratch;
  std::int32_t* const starts = scratch + 4 * slots;
  Index runs = 0;
  for (Index i = 0, previous = -1; i < active; ++i) {
    const Index feature = indices[sorted[i]];
    starts[runs] = i;
    runs += static_cast<Index>(feature != previous);
    previous = feature;
  }
  starts[runs] = active;
  order_by_length<INT32_MAX>(
      runs, [=](Index run) { return starts[run + 1] - starts[run]; }, order);

  std::int32_t* terms = scratch + 2 * slots;
  for (Index i = 0; i < runs; ++i) {
    const Range run{starts[order[i]], starts[order[i] + 1]};
    order[i] = indices[sorted[run.begin]];
    *terms++ = run.end - run.begin;
    for (Index j = run.begin; j < run.end; ++j) *terms++ = Term{}(row_of<Slots>(sorted[j]), sorted[j]);
  }
  return {order, scratch + 2 * slots, runs};
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
