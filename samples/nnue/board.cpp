#include "board.hpp"

#include <algorithm>

namespace chess {
namespace {

// Both ends are included.
Squares span(int a, int b) { return (only(std::max(a, b)) << 1U) - only(std::min(a, b)); }

struct Castled {
  explicit Castled(Move move)
      : king(move.from / 8 * 8 + (move.to > move.from ? 6 : 2)),
        rook(king + (move.to > move.from ? -1 : 1)) {}
  int king, rook;
};

}  // namespace

Kind Board::kind_at(int square) const {
  int kind = 0;
  for (int other = knight; other <= king; ++other)
    kind += other * static_cast<int>(kinds[other] >> square & 1U);
  return static_cast<Kind>(kind);
}

Squares Board::destinations(int from) const {
  const Kind kind = kind_at(from);
  const Squares attacked = attacks(kind, from, occupied(), is_whites_move);
  if (kind != pawn) return attacked & ~ours();
  const auto ahead = [&](Squares squares) {
    return (is_whites_move ? squares << 8U : squares >> 8U) & ~occupied();
  };
  const Squares one_step = ahead(only(from));
  const bool has_not_moved = from / 8 == (is_whites_move ? 1 : 6);
  return (attacked & (theirs() | en_passant)) | one_step | (has_not_moved ? ahead(one_step) : 0);
}

bool Board::is_capture(Move move) const {
  return (only(move.to) & (theirs() | (kind_at(move.from) == pawn ? en_passant : 0))) != 0;
}

bool Board::may_castle(Move move) const {
  if (kind_at(move.from) != king || (castling_rooks & only(move.to)) == 0 || move.from / 8 != move.to / 8)
    return false;
  const Castled after(move);
  const Squares path = span(move.from, after.king);
  if (((path | span(move.to, after.rook)) & occupied() & ~only(move.from) & ~only(move.to)) != 0)
    return false;
  for (Squares rest = path; rest != 0; rest &= rest - 1) {
    if (is_attacked(std::countr_zero(rest), kinds, occupied(), theirs(), !is_whites_move)) return false;
  }
  return true;
}

bool Board::is_legal(Move move) const {
  const Squares to = only(move.to);
  if ((ours() & only(move.from)) == 0 || (theirs() & kinds[king] & to) != 0) return false;
  if ((ours() & to) != 0 ? !may_castle(move) : (destinations(move.from) & to) == 0) return false;
  const bool promotes = kind_at(move.from) == pawn && move.to / 8 % 7 == 0;
  if (promotes != (move.promotion != pawn)) return false;
  Board next = *this;
  next.move_pieces(move);
  return !is_attacked(std::countr_zero(next.theirs() & next.kinds[king]), next.kinds, next.occupied(),
                      next.ours(), next.is_whites_move);
}

void Board::move_pieces(Move move) {
  const Kind kind = kind_at(move.from);
  Squares& own = is_whites_move ? white : black;
  const bool castles = (own & only(move.to)) != 0;
  Squares cleared = only(move.from) | only(move.to);
  if (kind == pawn && only(move.to) == en_passant) cleared |= only(move.from / 8 * 8 + move.to % 8);
  castling_rooks &= ~cleared & ~(kind == king ? own : 0);
  for (Squares& squares : kinds) squares &= ~cleared;
  white &= ~cleared;
  black &= ~cleared;
  const auto put = [&](Kind piece, int square) {
    kinds[piece] |= only(square);
    own |= only(square);
  };
  put(move.promotion != pawn ? move.promotion : kind, castles ? Castled(move).king : move.to);
  if (castles) put(rook, Castled(move).rook);
  en_passant = 0;
  is_whites_move = !is_whites_move;
}

void Board::play(Move move) {
  const bool passes_a_square = kind_at(move.from) == pawn && (move.from ^ move.to) == 16;
  move_pieces(move);
  if (!passes_a_square) return;
  const int passed = (move.from + move.to) / 2;
  en_passant = only(passed);
  Squares takers = attacks(pawn, passed, 0, !is_whites_move) & ours() & kinds[pawn];
  while (takers != 0 && !is_legal({std::countr_zero(takers), passed})) takers &= takers - 1;
  if (takers == 0) en_passant = 0;
}

Position Board::as_position(std::int16_t score, std::uint8_t result) const {
  const auto seen = [&](Squares squares) { return is_whites_move ? squares : __builtin_bswap64(squares); };
  // The four bits of a piece's nibble, each for all squares.
  const std::array planes{seen(kinds[knight] | kinds[rook] | kinds[king]), seen(kinds[bishop] | kinds[rook]),
                          seen(kinds[queen] | kinds[king]), seen(theirs())};
  Position position{.occupied = seen(occupied()), .score = score, .result = result};
  int n = 0;
  for (Squares rest = position.occupied; rest != 0; rest &= rest - 1, ++n) {
    unsigned nibble = 0;
    for (unsigned bit = 0; bit < 4; ++bit) nibble |= (planes[bit] >> std::countr_zero(rest) & 1U) << bit;
    position.pieces[n / 2] |= nibble << (n % 2 * 4);
  }
  return position;
}

}  // namespace chess
