#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// Adds a derived entry to the graph and the functions of inference. It shares with them what depends on
// parameters alone, and nothing else.
void join(Kernels& inference, const DerivedEntry& derived);

}  // namespace ingot::passes
