// A scored chess position, and the net's inputs for it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace chess {

inline constexpr int most_pieces = 32;
inline constexpr float centipawns_per_unit = 400;

// The active features of one side's view, and then -1s.
using Features = std::array<std::int32_t, most_pieces>;

enum class View : std::uint8_t { side_to_move, other_side };

// A bulletformat record. All of it is seen from the side to move, so the board is flipped for Black.
struct Position {
  std::uint64_t occupied = 0;  // bit 0 is a1
  std::array<std::uint8_t, 16>
      pieces{};             // a nibble for each: 0 to 5 from pawn to king, + 8 for the opponent's
  std::int16_t score = 0;   // in centipawns
  std::uint8_t result = 0;  // 0, 1 or 2 for a loss, a draw or a win
  std::array<std::uint8_t, 5> ignored{};

  // Throws std::runtime_error unless it could be chess, as far as the net cares.
  void check() const;

  [[nodiscard]] Features features(View view) const;
  [[nodiscard]] std::int32_t bucket() const;
};

// Reads `FEN | score | result`, both from White's side. Throws std::runtime_error with what is wrong.
Position parse_position(std::string_view line);

}  // namespace chess
