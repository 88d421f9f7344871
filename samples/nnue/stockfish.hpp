#pragma once

#include <string>
#include <vector>

#include "position.hpp"

namespace chess {

// At least `count` positions from quick games of Stockfish against itself, the same ones every time.
std::vector<Position> play_games(const std::string& stockfish, std::size_t count);

}  // namespace chess
