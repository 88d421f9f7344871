// Stockfish's binpack: chunks of games, each of which is one whole position and then its moves.
#pragma once

#include <functional>
#include <string_view>

#include "board.hpp"

namespace chess::binpack {

// A chunk starts with these letters, and the 32-bit length of the rest.
inline constexpr std::string_view magic = "BINP";
inline constexpr std::size_t header_bytes = 8, most_chunk_bytes = 100 << 20;
// The score of a position that is only there to keep a game in one piece.
inline constexpr std::int16_t no_score = 32002;

struct Entry {
  Board board{};
  Move move{};  // the one played, which is legal; from a1 to a1 where a game ends without one
  std::int16_t score = 0;
  std::uint8_t result = 0;  // as in a Position
};

// Visits each entry of a chunk without its header. After a std::runtime_error, `offset` is at the fault.
void decode(std::string_view chunk, std::size_t& offset, const std::function<void(const Entry&)>& visit);

}  // namespace chess::binpack
