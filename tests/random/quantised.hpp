// Layers with narrow weights, and quantised ones, in the many ways that graphs spell them.
#pragma once

#include "tests/random/generator.hpp"

namespace ingot::hunt {

// Adds a layer with leaves of its own.
void add_quantised_layer(Generator& g);

}  // namespace ingot::hunt
