// Offsets in one arena, by best fit over live intervals.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// A size or an offset that is linear in a number of rows.
struct Line {
  Index constant = 0;
  Index per_row = 0;

  [[nodiscard]] Index at(Index rows) const { return constant + per_row * rows; }
  friend Line operator+(Line a, Line b) { return {a.constant + b.constant, a.per_row + b.per_row}; }
};

struct Lifetime {
  Line bytes{};  // fixed, or a multiple of the rows
  int first = 0;
  int last = 0;
};

struct Arena {
  std::vector<Line> offsets{};
  Line bytes{};
  int reused = 0;  // blocks that needed no fresh space
};

// A layout that holds from one row to `most_rows`. `blocks` are sorted by their first use.
Arena lay_out(const std::vector<Lifetime>& blocks, Index most_rows);

// Whole cache lines, except that a short row is not padded to one.
Line aligned_size(Line bytes);

}  // namespace ingot::passes
