// What the net sees of a position. To change that, edit `feature`, and the size of the graph's table.
#pragma once

#include "position.hpp"

namespace chess {

// One half of the board, from the first rank on.
inline constexpr std::array<int, 32> king_buckets{0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6,
                                                  7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7};

// The piece's feature, as seen by the side whose king is on `own_king`. The board is mirrored to keep that
// king on files a to d.
inline std::int32_t feature(Piece piece, int own_king) {
  const int mirror = own_king % 8 < 4 ? 0 : 7;
  const int bucket = king_buckets[own_king / 8 * 4 + (own_king ^ mirror) % 8];
  return 768 * bucket + 384 * piece.side + 64 * piece.kind + (piece.square ^ mirror);
}

// The active features of one side's view, and then -1s.
using Features = std::array<std::int32_t, most_pieces>;

// For the side to move, and for the other.
template <class Numbering = decltype(&feature)>
std::array<Features, 2> features_of(const Position& position, Numbering number = feature) {
  const Slots nibbles = position.nibbles(), squares = position.squares();
  std::uint8_t own_king = 0, their_king = 0;
  for (int n = 0; n < most_pieces; ++n) {
    const std::uint8_t square = squares[n];
    own_king += nibbles[n] == king ? square : 0;
    their_king += nibbles[n] == opponents + king ? square : 0;
  }
  std::array<Features, 2> views;
  for (int n = 0; n < most_pieces; ++n) {
    const int nibble = nibbles[n] % no_piece, absent = nibbles[n] == no_piece ? -1 : 0;
    views[0][n] = number(Piece::of(nibble, squares[n]), own_king) | absent;
    views[1][n] = number(Piece::of(nibble ^ opponents, squares[n] ^ flip), their_king ^ flip) | absent;
  }
  return views;
}

}  // namespace chess
