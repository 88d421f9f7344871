// From an entry as it was written to the graphs that the passes start from, and that the evaluator runs.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// The graph with `training` decided, with stable logarithms, and without the loss unless it is for training.
Graph in_mode(Graph graph, bool training);

// Adds the loss's gradient for each of these arguments to the results.
void differentiate(Graph& graph, const std::vector<Declaration>& params,
                   const std::vector<Declaration>& inputs);

}  // namespace ingot::passes
