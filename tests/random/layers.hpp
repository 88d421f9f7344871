// Layers that are large enough for kernels of their own: with narrow weights, quantised, and 3 × 3
// convolutions.
#pragma once

#include "tests/random/generator.hpp"

namespace ingot::hunt {

// Adds a layer with leaves of its own.
void add_layer(Generator& g);

}  // namespace ingot::hunt
