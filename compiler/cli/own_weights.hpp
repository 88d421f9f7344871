// The weights that a graph names or a model holds, apart from any `--data`.
#pragma once

#include "compiler/cli/data.hpp"

namespace ingot::cli {

// Every parameter, all learned state and any other state from the model's own weights, in the declared
// dtypes.
TensorMap own_weights(const Model& model);

// Refuses a tensor in the graph's `weights` that does not fit, and warns of a file or parameters that are
// missing.
void check_own_weights(const Model& model);

}  // namespace ingot::cli
