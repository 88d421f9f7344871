// The command line: its words become one of the commands in commands.hpp.
#pragma once

#include <cstdint>

namespace ingot::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, wrong_call = 2 };

// Reports a wrong call itself, and throws what the command throws.
Exit run_command_line(int count, char** words);

}  // namespace ingot::cli
