#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// Adds a derived entry to the graph and the functions of inference. Nodes that depend on parameters alone are
// shared with the existing functions, and no others are.
void join(Kernels& inference, const DerivedEntry& derived);

}  // namespace ingot::passes
