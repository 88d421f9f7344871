// Finds the integer products that a graph's own clamps show to be too large for their dtype.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// A warning for each. Where nothing bounds a factor, nothing is known, and so nothing is said.
std::vector<Error> wrapping_products(Graph graph);

}  // namespace ingot::passes
