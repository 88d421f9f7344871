#pragma once

#include "ir/program/program.hpp"

namespace ingot::cli {

// A <figure> for each arena of the workspace, with a rectangle for each buffer: its place against its
// lifetime.
std::string memory_charts(const ir::Program& program);

}  // namespace ingot::cli
