// What accumulators.cpp and accumulator_obstacles.cpp share.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// The input that `checked_indices` turned into these indices, if they come straight from one.
Value input_behind(Value indices);

// Fills in the entry's `obstacles`, once it has its accumulators. The graph has its sparse products.
void note_obstacles(Graph& graph, CompiledEntry& entry);

}  // namespace ingot::passes
