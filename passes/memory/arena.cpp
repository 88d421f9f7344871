#include "passes/memory/arena.hpp"

#include <numeric>
#include <ranges>

#include "ingot/workspace_needs.hpp"

namespace ingot::passes {
namespace {

constexpr Index cache_line = WorkspaceNeeds::alignment;

Index round_up(Index x, Index multiple) { return x + (multiple - x % multiple) % multiple; }
Index alignment_of(const Lifetime& block) {
  return block.bytes.at(1) < cache_line ? Index{sizeof(double)} : cache_line;
}
bool meet(const Lifetime& a, const Lifetime& b) { return a.first <= b.last && b.first <= a.last; }

// An offset that lies above others for every number of rows. All are linear, so the two extremes decide that.
class Ceiling {
 public:
  explicit Ceiling(Index most_rows) : most_rows_(most_rows) {}

  void cover(Line line) {
    for_one_ = std::max(for_one_, line.at(1));
    for_most_ = std::max(for_most_, line.at(most_rows_));
  }

  [[nodiscard]] Line line(Index alignment) const {
    const Index steps = std::max<Index>(most_rows_ - 1, 1);
    const Index slope = round_up(round_up(for_most_ - for_one_, steps) / steps, alignment);
    return Line{round_up(for_one_, alignment) - slope, slope};
  }

 private:
  Index most_rows_;
  Index for_one_ = 0;
  Index for_most_ = 0;
};

// Each block goes into the smallest gap between the blocks that are live with it, at the largest batch. That
// gives an order from bottom to top, which is then kept for every batch. It takes quadratic time.
Arena best_fit(const std::vector<Lifetime>& blocks, const std::vector<std::size_t>& order, Index most_rows) {
  const auto size = [&](std::size_t index) { return blocks[index].bytes.at(most_rows); };
  Arena arena{std::vector<Line>(blocks.size())};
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
      if (meet(blocks[index], blocks[lower])) floor.cover(arena.offsets[lower] + blocks[lower].bytes);
    }
    arena.offsets[index] = floor.line(alignment_of(blocks[index]));
    total.cover(arena.offsets[index] + blocks[index].bytes);
  }
  arena.bytes = total.line(sizeof(double));
  return arena;
}

// Each block takes the place of a dead block of its size. This is for graphs too large for `best_fit`.
Arena recycle(const std::vector<Lifetime>& blocks) {
  Arena arena;
  // The offsets that are in use, by their size and then by when they fall free.
  std::map<std::pair<Index, Index>, std::multimap<int, Line>> places;
  for (const Lifetime& block : blocks) {
    auto& alike = places[{block.bytes.constant, block.bytes.per_row}];
    if (!alike.empty() && alike.begin()->first < block.first) {
      arena.offsets.push_back(alike.extract(alike.begin()).mapped());
      ++arena.reused;
    } else {
      arena.offsets.push_back(Line{arena.bytes.constant, round_up(arena.bytes.per_row, alignment_of(block))});
      arena.bytes = arena.offsets.back() + block.bytes;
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
      [](const Lifetime& b) { return b.bytes.constant; },
      [](const Lifetime& b) { return Index{b.last - b.first}; },
      [](const Lifetime& b) { return b.bytes.constant * (b.last - b.first + 1); },
      [](const Lifetime& b) { return Index{b.last}; },
      [](const Lifetime& b) { return Index{-b.first}; },
  };
  std::vector<Arena> arenas;
  for (const Priority priority : priorities) {
    std::vector<std::size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t index) {
      Lifetime whole = blocks[index];
      whole.bytes = {whole.bytes.at(most_rows)};
      return std::pair(blocks[index].bytes.at(1) >= cache_line, priority(whole));
    });
    arenas.push_back(best_fit(blocks, order, most_rows));
  }
  return *std::ranges::min_element(arenas, {}, [&](const Arena& arena) { return arena.bytes.at(most_rows); });
}

Line aligned_size(Line bytes) {
  const Index row_alignment = bytes.per_row < cache_line ? Index{sizeof(double)} : cache_line;
  return Line{round_up(bytes.constant, cache_line), round_up(bytes.per_row, row_alignment)};
}

}  // namespace ingot::passes
