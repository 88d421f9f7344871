#include "binpack.hpp"

namespace chess::binpack {
namespace {

// Numbers of any width, with their highest bit first.
class Bits {
 public:
  Bits(std::string_view bytes, std::size_t& offset) : bytes_(bytes), offset_(offset) { offset = 0; }

  [[nodiscard]] bool is_at_end() const { return offset_ == bytes_.size() && waiting_ == 0; }
  void go_to_whole_byte() { waiting_ = 0; }

  unsigned take(int width) {
    for (; waiting_ < width; waiting_ += 8) {
      require(offset_ < bytes_.size(), "a game goes on beyond the end of its chunk");
      window_ = window_ << 8U | static_cast<std::uint8_t>(bytes_[offset_++]);
    }
    waiting_ -= width;
    return static_cast<unsigned>(window_ >> waiting_ & ((std::uint64_t{1} << width) - 1));
  }

  // One of `count` things, in as few bits as tell them apart.
  int choose(int count) {
    const auto choice = static_cast<int>(take(static_cast<int>(std::bit_width(count > 0 ? count - 1U : 0U))));
    require(choice < count, "a move names a piece or a square that is not there");
    return choice;
  }

  // Groups of four bits, the lowest first, each after a bit that says whether another follows.
  unsigned take_groups() {
    unsigned number = 0;
    for (unsigned shift = 0, group = 16; group >= 16; shift += 4) {
      require(shift < 16, "a score has more than 16 bits");
      group = take(5);
      number |= (group & 15U) << shift;
    }
    return number;
  }

 private:
  std::string_view bytes_;
  std::size_t& offset_;
  std::uint64_t window_ = 0;
  int waiting_ = 0;
};

// The sign is in the lowest bit.
int signed_from(unsigned bits) {
  return (bits & 1U) != 0 ? ~static_cast<int>(bits >> 1U) : static_cast<int>(bits >> 1U);
}

int nth_of(Squares squares, int n) {
  for (; n > 0; --n) squares &= squares - 1;
  return std::countr_zero(squares);
}

// A nibble below 12 is twice a piece's kind, plus 1 for Black's. The other four also record en passant,
// castling rights and the side to move.
void place_piece(Board& board, int square, unsigned nibble) {
  enum : std::uint8_t { passing_pawn = 12, white_castling_rook, black_castling_rook, king_of_black_to_move };
  auto kind = static_cast<Kind>(nibble / 2);
  bool is_black = nibble % 2 == 1;
  if (nibble == passing_pawn) {
    require(square / 8 == 3 || square / 8 == 4, "a pawn that has just passed a square is on the wrong rank");
    kind = pawn;
    is_black = square / 8 == 4;
    board.en_passant = only(square + (is_black ? 8 : -8));
  } else if (nibble == white_castling_rook || nibble == black_castling_rook) {
    kind = rook;
    is_black = nibble == black_castling_rook;
    board.castling_rooks |= only(square);
  } else if (nibble == king_of_black_to_move) {
    kind = king;
    board.is_whites_move = false;
  }
  board.kinds[kind] |= only(square);
  (is_black ? board.black : board.white) |= only(square);
}

Entry first_entry(Bits& bits) {
  Entry entry;
  Squares rest = Squares{bits.take(32)} << 32U;
  rest |= bits.take(32);
  require(std::popcount(rest) <= most_pieces, "there are more than 32 pieces");
  for (int pair = 0; pair < most_pieces / 2; ++pair) {
    unsigned nibbles = bits.take(8);
    for (int half = 0; half < 2 && rest != 0; ++half, rest &= rest - 1, nibbles >>= 4U)
      place_piece(entry.board, std::countr_zero(rest), nibbles & 15U);
  }
  const Board& board = entry.board;
  require(std::has_single_bit(board.kinds[king] & board.white) &&
              std::has_single_bit(board.kinds[king] & board.black),
          "each side needs one king");
  require((board.en_passant & board.occupied()) == 0, "a pawn has passed a square that is not empty");

  const bool promotes = bits.take(2) == 1;
  entry.move.from = static_cast<int>(bits.take(6));
  entry.move.to = static_cast<int>(bits.take(6));
  const auto promotion = static_cast<Kind>(knight + bits.take(2));
  if (promotes) entry.move.promotion = promotion;
  entry.score = static_cast<std::int16_t>(signed_from(bits.take(16)));
  const int result = signed_from(bits.take(2));
  require(result >= -1, "the result is no loss, draw or win");
  entry.result = static_cast<std::uint8_t>(result + 1);
  bits.take(14 + 16);  // the ply, and the count for the rule of fifty moves
  return entry;
}

// One of our pieces, and one of its moves: by square, then by promotion, and at last castling, the long way
// first.
Move next_move(Bits& bits, const Board& board) {
  const int from = nth_of(board.ours(), bits.choose(std::popcount(board.ours())));
  const Kind kind = board.kind_at(from);
  const Squares plain = board.destinations(from),
                rooks = kind == king ? board.castling_rooks & board.ours() : 0;
  const int count = std::popcount(plain);
  if (kind == pawn && from / 8 == (board.is_whites_move ? 6 : 1)) {
    const int choice = bits.choose(4 * count);
    return {from, nth_of(plain, choice / 4), static_cast<Kind>(knight + choice % 4)};
  }
  const int choice = bits.choose(count + std::popcount(rooks));
  return {from, choice < count ? nth_of(plain, choice) : nth_of(rooks, choice - count)};
}

}  // namespace

void decode(std::string_view chunk, std::size_t& offset, const std::function<void(const Entry&)>& visit) {
  for (Bits bits(chunk, offset); !bits.is_at_end(); bits.go_to_whole_byte()) {
    Entry entry = first_entry(bits);
    for (unsigned more = bits.take(16);; --more) {
      const bool has_no_move = more == 0 && entry.move.from == 0 && entry.move.to == 0;
      require(has_no_move || entry.board.is_legal(entry.move), "a move is not legal");
      visit(entry);
      if (more == 0) break;
      entry.board.play(entry.move);
      entry.move = next_move(bits, entry.board);
      entry.score = static_cast<std::int16_t>(signed_from(bits.take_groups()) - entry.score);
      entry.result = static_cast<std::uint8_t>(2 - entry.result);
    }
  }
}

}  // namespace chess::binpack
