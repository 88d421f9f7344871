// The quantised weights as one raw file, for an engine that runs the net by itself.
#pragma once

#include <string>

#include "nnue.hpp"

namespace chess {

// Writes the outputs of the graph's entry `weights`, and prints where each lies. docs/chess.md has the
// layout.
void export_weights(const nnue::Prepared& net, const std::string& path);

}  // namespace chess
