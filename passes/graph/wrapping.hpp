// Finds the integer products that a graph's own clamps show to be too large for their dtype.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// Gives a warning for each such product. A product with an unbounded factor gets none, as nothing is known of
// it.
std::vector<Error> wrapping_products(Graph graph);

}  // namespace ingot::passes
