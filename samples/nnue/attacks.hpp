// The squares that pieces attack. A set of squares has a1 in bit 0, and h8 in bit 63.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace chess {

using Squares = std::uint64_t;

enum Kind : std::uint8_t { pawn, knight, bishop, rook, queen, king };
// Where the pieces of each kind stand, of both sides.
using Kinds = std::array<Squares, 6>;

constexpr Squares only(int square) { return Squares{1} << square; }

// A pawn attacks towards the eighth rank if it `goes_up`.
Squares attacks(Kind kind, int square, Squares occupied, bool goes_up = true);

// Whether one of `theirs` attacks the square.
bool is_attacked(int square, const Kinds& kinds, Squares occupied, Squares theirs, bool theirs_go_up);

}  // namespace chess
