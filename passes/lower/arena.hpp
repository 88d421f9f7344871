// Offsets in one arena, by best fit over live intervals.
#pragma once

#include <vector>

#include "ingot/scalar.hpp"

namespace ingot::passes {

struct Lifetime {
  Index bytes = 0;
  int first = 0;
  int last = 0;
};

struct Arena {
  std::vector<Index> offsets{};
  Index bytes = 0;
  int reused = 0;  // blocks that needed no fresh space
};

// Keeps the best of a few orders. `blocks` are sorted by their first use.
Arena lay_out(const std::vector<Lifetime>& blocks);

// Whole cache lines, except that a short row is not padded to one.
Index aligned_size(Index bytes, bool per_row);

}  // namespace ingot::passes
