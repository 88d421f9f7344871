#include "passes/lower/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace ingot::passes {
namespace {

constexpr Index cache_line = 64;

Index round_up(Index x, Index multiple) { return (x + multiple - 1) / multiple * multiple; }

// Each block goes into the smallest gap between the blocks that it meets in time. Quadratic.
Arena best_fit(const std::vector<Lifetime>& blocks, const std::vector<std::size_t>& order) {
  Arena arena{std::vector<Index>(blocks.size())};
  std::multimap<Index, std::size_t> placed;
  for (const std::size_t index : order) {
    const Lifetime& block = blocks[index];
    const Index alignment = block.bytes < cache_line ? 1 : cache_line;
    Index best = -1;
    Index best_gap = 0;
    Index free = 0;
    for (const auto& [offset, other] : placed) {
      if (blocks[other].last < block.first || block.last < blocks[other].first) continue;
      const Index gap = offset - free;
      if (gap >= block.bytes && (best < 0 || gap < best_gap)) std::tie(best, best_gap) = std::pair(free, gap);
      free = std::max(free, round_up(offset + blocks[other].bytes, alignment));
    }
    arena.offsets[index] = best < 0 ? free : best;
    placed.emplace(arena.offsets[index], index);
    arena.reused += arena.offsets[index] < arena.bytes ? 1 : 0;
    arena.bytes = std::max(arena.bytes, arena.offsets[index] + block.bytes);
  }
  return arena;
}

// Each block takes the smallest dead block that holds it. For graphs too large for the above.
Arena recycle(const std::vector<Lifetime>& blocks) {
  Arena arena;
  using Slot = std::pair<Index, Index>;  // bytes and offset
  std::multimap<int, Slot> busy_until;
  std::set<Slot> free;
  for (const Lifetime& block : blocks) {
    for (; !busy_until.empty() && busy_until.begin()->first < block.first;
         busy_until.erase(busy_until.begin())) {
      free.insert(busy_until.begin()->second);
    }
    Slot slot{round_up(block.bytes, cache_line), arena.bytes};
    if (const auto found = free.lower_bound({block.bytes, 0}); found != free.end()) {
      slot = free.extract(found).value();
      ++arena.reused;
    }
    arena.offsets.push_back(slot.second);
    arena.bytes = std::max(arena.bytes, slot.second + slot.first);
    busy_until.emplace(block.last, slot);
  }
  return arena;
}

}  // namespace

Arena lay_out(const std::vector<Lifetime>& blocks) {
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
      return std::pair(blocks[index].bytes >= cache_line, priority(blocks[index]));
    });
    arenas.push_back(best_fit(blocks, order));
  }
  return *std::ranges::min_element(arenas, {}, &Arena::bytes);
}

Index aligned_size(Index bytes, bool per_row) {
  return round_up(bytes, per_row && bytes < cache_line ? Index{sizeof(double)} : cache_line);
}

}  // namespace ingot::passes
