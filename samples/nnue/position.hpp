// A scored chess position.
#pragma once

#include <stdexcept>
#include <string_view>

#include "attacks.hpp"

namespace chess {

inline constexpr int most_pieces = 32;
inline constexpr int opponents = 8;  // added to the Kind in the nibble of an opponent's piece
inline constexpr int flip = 56;      // square ^ flip is that square as the other side sees it

inline void require(bool condition, const char* complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

using Slots = std::array<std::uint8_t, most_pieces>;
inline constexpr std::uint8_t no_piece = 16;

struct Piece {
  static Piece of(int nibble, int square) { return {static_cast<Kind>(nibble & 7), nibble >> 3, square}; }

  Kind kind;
  int side;  // 0 for one's own, and 1 for the opponent's
  int square;
};

// A bulletformat record. All of it is seen from the side to move, so the board is flipped for Black.
struct Position {
  Squares occupied = 0;
  std::array<std::uint8_t, 16> pieces{};  // a nibble for each
  std::int16_t score = 0;                 // in centipawns
  std::uint8_t result = 0;                // 0, 1 or 2 for a loss, a draw or a win
  std::array<std::uint8_t, 5> ignored{};

  bool operator==(const Position&) const = default;

  // Throws std::runtime_error unless it could be chess, as far as the net cares.
  void check() const;

  template <class Visit>
  void for_each_piece(const Visit& visit) const {
    int n = 0;
    for (Squares rest = occupied; rest != 0; rest &= rest - 1, ++n) {
      visit(Piece::of(pieces[n / 2] >> (n % 2 * 4) & 15, std::countr_zero(rest)));
    }
  }

  // `nibbles` and `squares` have a fixed length, so that loops over them vectorise. After the last piece come
  // `no_piece` and any square.
  [[nodiscard]] Slots nibbles() const {
    Slots all;
#pragma GCC unroll 1  // or GCC writes byte by byte, which stalls the vectors that read them
    for (std::size_t n = 0; n < pieces.size(); ++n) {
      all[2 * n] = pieces[n] % 16;
      all[2 * n + 1] = pieces[n] / 16;
    }
    const auto count = static_cast<std::uint8_t>(piece_count());
    for (std::uint8_t n = 0; n < most_pieces; ++n) all[n] = n < count ? all[n] : no_piece;
    return all;
  }
  [[nodiscard]] Slots squares() const {
    Slots all;
    Squares rest = occupied;
    for (std::uint8_t& square : all) {
      square = static_cast<std::uint8_t>(std::countr_zero(rest | only(63)));
      rest &= rest - 1;
    }
    return all;
  }

  [[nodiscard]] std::int32_t piece_count() const { return std::popcount(occupied); }
  [[nodiscard]] bool is_in_check() const;
};

// Reads `FEN | score | result`, both from White's side. Throws std::runtime_error with what is wrong.
Position parse_position(std::string_view line);

}  // namespace chess
