#include "attacks.hpp"

#include <initializer_list>

namespace chess {
namespace {

using Table = std::array<Squares, 64>;

struct Step {
  int files, ranks;
};

// For each square, those that up to `reach` steps in any one of the directions lead to.
constexpr Table reached(std::initializer_list<Step> directions, int reach) {
  Table table{};
  for (int square = 0; square < 64; ++square) {
    for (const Step step : directions) {
      for (int n = 1; n <= reach; ++n) {
        const int file = square % 8 + n * step.files, rank = square / 8 + n * step.ranks;
        if (file >= 0 && file < 8 && rank >= 0 && rank < 8) table[square] |= only(8 * rank + file);
      }
    }
  }
  return table;
}

// A line through each square, as its part on lower squares and that on higher ones.
struct Line {
  constexpr explicit Line(Step up) : below(reached({{-up.files, -up.ranks}}, 7)), above(reached({up}, 7)) {}

  // The squares along the line in both directions, up to and including the first piece.
  [[nodiscard]] Squares seen_from(int square, Squares occupied) const {
    const Squares lower = std::bit_floor((below[square] & occupied) | 1), upper = above[square] & occupied;
    return (below[square] & ~(lower - 1)) | (above[square] & (upper ^ (upper - 1)));
  }

  Table below, above;
};

constexpr Line rank({1, 0}), file({0, 1}), diagonal({1, 1}), other_diagonal({-1, 1});
constexpr Table of_rising_pawn = reached({{-1, 1}, {1, 1}}, 1),
                of_falling_pawn = reached({{-1, -1}, {1, -1}}, 1);
constexpr Table of_knight =
    reached({{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}}, 1);
constexpr Table of_king = reached({{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}, 1);

}  // namespace

Squares attacks(Kind kind, int square, Squares occupied, bool goes_up) {
  if (kind == pawn) return (goes_up ? of_rising_pawn : of_falling_pawn)[square];
  if (kind == knight) return of_knight[square];
  if (kind == king) return of_king[square];
  return (kind == bishop ? 0 : rank.seen_from(square, occupied) | file.seen_from(square, occupied)) |
         (kind == rook ? 0
                       : diagonal.seen_from(square, occupied) | other_diagonal.seen_from(square, occupied));
}

bool is_attacked(int square, const Kinds& kinds, Squares occupied, Squares theirs, bool theirs_go_up) {
  const auto from = [&](Kind kind) { return attacks(kind, square, occupied, !theirs_go_up); };
  return (theirs & ((from(pawn) & kinds[pawn]) | (from(knight) & kinds[knight]) | (from(king) & kinds[king]) |
                    (from(bishop) & (kinds[bishop] | kinds[queen])) |
                    (from(rook) & (kinds[rook] | kinds[queen])))) != 0;
}

}  // namespace chess
