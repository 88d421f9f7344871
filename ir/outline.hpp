#pragma once

#include "ir/program.hpp"

namespace ingot::ir {

// A kernel's purpose and its axis groups, as in "map_rows [batch][10]".
std::string outline(const Kernel& kernel);

}  // namespace ingot::ir
