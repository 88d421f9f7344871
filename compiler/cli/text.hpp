// Text for a terminal.
#pragma once

#include <string>
#include <vector>

#include "ingot/scalar.hpp"

namespace ingot::cli {

// Spells control characters, direction overrides and bytes that are not UTF-8 as \xNN.
std::string printable(std::string_view text);
// The same, but line breaks stay.
std::string printable_lines(std::string_view text);
Index count_characters(std::string_view utf8);

// Indented rows in aligned columns, with each cell made printable.
using Rows = std::vector<std::vector<std::string>>;
std::string table(Rows rows);

// As in "1.5 MiB".
std::string size_text(Index bytes);
// As in "1 kernel" and "2 kernels".
std::string counted(Index count, std::string_view noun);

}  // namespace ingot::cli
