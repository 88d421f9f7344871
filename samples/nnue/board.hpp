// A position in the course of a game, with as much of the rules as following its moves takes.
#pragma once

#include "position.hpp"

namespace chess {

// A king castles by moving onto its own rook.
struct Move {
  int from = 0, to = 0;
  Kind promotion = pawn;  // that is, none
};

struct Board {
  [[nodiscard]] Squares occupied() const { return white | black; }
  [[nodiscard]] Squares ours() const { return is_whites_move ? white : black; }
  [[nodiscard]] Squares theirs() const { return is_whites_move ? black : white; }
  [[nodiscard]] Kind kind_at(int square) const;

  // Where our piece on that square may go, if castling and checks are left aside.
  [[nodiscard]] Squares destinations(int from) const;
  [[nodiscard]] bool is_capture(Move move) const;
  [[nodiscard]] bool is_legal(Move move) const;
  // The move must be legal.
  void play(Move move);

  // `result` is 0, 1 or 2 for the side to move.
  [[nodiscard]] Position as_position(std::int16_t score, std::uint8_t result) const;

  Kinds kinds{};
  Squares white = 0, black = 0;
  Squares castling_rooks = 0;
  Squares en_passant = 0;  // the square that a pawn has passed, if it can be taken there
  bool is_whites_move = true;

 private:
  [[nodiscard]] bool may_castle(Move move) const;
  // Moves the pieces, and passes the turn.
  void move_pieces(Move move);
};

}  // namespace chess
