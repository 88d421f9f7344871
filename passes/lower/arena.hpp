// Offsets in one arena, by best fit over live intervals.
#pragma once

#include <vector>

#include "ingot/scalar.hpp"

namespace ingot::passes {

// Bytes that grow with the number of rows.
struct Affine {
  Index fixed = 0;
  Index per_row = 0;

  [[nodiscard]] Index at(Index rows) const { return fixed + per_row * rows; }
};

struct Lifetime {
  Index bytes = 0;
  bool per_row = false;
  int first = 0;
  int last = 0;
};

struct Arena {
  std::vector<Affine> offsets{};
  Affine bytes{};
  int reused = 0;  // blocks that needed no fresh space
};

// A layout that holds from one row to `most_rows`: the best of a few orders. `blocks` are sorted by first
// use.
Arena lay_out(const std::vector<Lifetime>& blocks, Index most_rows);

// Whole cache lines, except that a short row is not padded to one.
Index aligned_size(Index bytes, bool per_row);

}  // namespace ingot::passes
