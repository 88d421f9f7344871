// Offsets in one arena, by best fit over live intervals.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

struct Lifetime {
  Dim bytes = 0;  // fixed, or a multiple of the rows
  int first = 0;
  int last = 0;
};

struct Arena {
  std::vector<Dim> offsets{};
  Dim bytes{};
  int reused = 0;  // blocks that needed no fresh space
};

// A layout that holds from one row to `most_rows`. `blocks` are sorted by their first use.
Arena lay_out(const std::vector<Lifetime>& blocks, Index most_rows);

// Whole cache lines, except that a short row is not padded to one.
Dim aligned_size(Dim bytes);

}  // namespace ingot::passes
