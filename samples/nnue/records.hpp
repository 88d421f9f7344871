#pragma once

#include <istream>
#include <string>
#include <vector>

#include "position.hpp"

namespace chess {

// Reads bulletformat records or lines of text, whichever the stream holds. It need not be seekable.
// Throws std::runtime_error with `name`, the line or record, and what is wrong.
std::vector<Position> read_positions(std::istream& stream, const std::string& name);

}  // namespace chess
