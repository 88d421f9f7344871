#include "passes/lower/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

namespace ingot::passes {
namespace {

constexpr Index cache_line = 64;

Index round_up(Index x, Index multiple) { return x + (multiple - x % multiple) % multiple; }
Index alignment_of(const Lifetime& block) {
  return block.bytes < cache_line ? Index{sizeof(double)} : cache_line;
}
bool meet(const Lifetime& a, const Lifetime& b) { return a.first <= b.last && b.first <= a.last; }

Affine end_of(const Lifetime& block, Affine offset) {
  (block.per_row ? offset.per_row : offset.fixed) += block.bytes;
  return offset;
}

// A line that lies above others for all numbers of rows, which it does if it does at both ends.
class Ceiling {
 public:
  explicit Ceiling(Index most_rows) : most_rows_(most_rows) {}

  void cover(Affine line) {
    for_one_ = std::max(for_one_, line.at(1));
    for_most_ = std::max(for_most_, line.at(most_rows_));
  }

  [[nodiscard]] Affine line(Index alignment) const {
    const Index steps = std::max<Index>(most_rows_ - 1, 1);
    const Index slope = round_up(round_up(for_most_ - for_one_, steps) / steps, alignment);
    return {round_up(for_one_, alignment) - slope, slope};
  }

 private:
  Index most_rows_;
  Index for_one_ = 0;
  Index for_most_ = 0;
};

// Each block goes into the smallest gap between the blocks that it meets in time, for the largest batch. That
// gives an order from bottom to top, which then holds for every batch. Quadratic.
Arena best_fit(const std::vector<Lifetime>& blocks, const std::vector<std::size_t>& order, Index most_rows) {
  const auto size = [&](std::size_t index) { return end_of(blocks[index], {}).at(most_rows); };
  Arena arena{std::vector<Affine>(blocks.size())};
  std::multimap<Index, std::size_t> placed;
  Index top = 0;
  for (const std::size_t index : order) {
    Index best = -1;
    Index best_gap = 0;
    Index free = 0;
    for (const auto& [offset, other] : placed) {
      if (!meet(blocks[index], blocks[other])) continue;
      const Index gap = offset - free;
      if (gap >= size(index) && (best < 0 || gap < best_gap)) std::tie(best, best_gap) = std::pair(free, gap);
      free = std::max(free, offset + size(other));
    }
    const Index offset = placed.emplace(best < 0 ? free : best, index)->first;
    arena.reused += offset < top ? 1 : 0;
    top = std::max(top, offset + size(index));
  }

  Ceiling total(most_rows);
  for (auto block = placed.begin(); block != placed.end(); ++block) {
    const std::size_t index = block->second;
    Ceiling floor(most_rows);
    for (auto below = placed.begin(); below != block; ++below) {
      const std::size_t lower = below->second;
      if (meet(blocks[index], blocks[lower])) floor.cover(end_of(blocks[lower], arena.offsets[lower]));
    }
    arena.offsets[index] = floor.line(alignment_of(blocks[index]));
    total.cover(end_of(blocks[index], arena.offsets[index]));
  }
  arena.bytes = total.line(sizeof(double));
  return arena;
}

// Each block takes the place of a dead one of its size. For graphs too large for the above.
Arena recycle(const std::vector<Lifetime>& blocks) {
  Arena arena;
  std::map<std::pair<Index, bool>, std::multimap<int, Affine>>
      places;  // by size, then by when they fall free
  for (const Lifetime& block : blocks) {
    auto& alike = places[{block.bytes, block.per_row}];
    if (!alike.empty() && alike.begin()->first < block.first) {
      arena.offsets.push_back(alike.extract(alike.begin()).mapped());
      ++arena.reused;
    } else {
      arena.offsets.push_back({arena.bytes.fixed, round_up(arena.bytes.per_row, alignment_of(block))});
      arena.bytes = end_of(block, arena.offsets.back());
    }
    alike.emplace(block.last, arena.offsets.back());
  }
  return arena;
}

}  // namespace

Arena lay_out(const std::vector<Lifetime>& blocks, Index most_rows) {
  constexpr std::size_t most_for_best_fit = 3000;
  if (blocks.size() > most_for_best_fit) return recycle(blocks);

  using Priority = Index (*)(const Lifetime&);
  constexpr Priority priorities[] = {
      [](const Lifetime& b) { return b.bytes; },
      [](const Lifetime& b) { return Index{b.last - b.first}; },
      [](const Lifetime& b) { return b.bytes * (b.last - b.first + 1); },
      [](const Lifetime& b) { return Index{b.last}; },
      [](const Lifetime& b) { return Index{-b.first}; },
  };
  std::vector<Arena> arenas;
  for (const Priority priority : priorities) {
    std::vector<std::size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t index) {
      Lifetime whole = blocks[index];
      whole.bytes = end_of(whole, {}).at(most_rows);
      return std::pair(blocks[index].bytes >= cache_line, priority(whole));
    });
    arenas.push_back(best_fit(blocks, order, most_rows));
  }
  return *std::ranges::min_element(arenas, {}, [&](const Arena& arena) { return arena.bytes.at(most_rows); });
}

Index aligned_size(Index bytes, bool per_row) {
  return round_up(bytes, per_row && bytes < cache_line ? Index{sizeof(double)} : cache_line);
}

}  // namespace ingot::passes
