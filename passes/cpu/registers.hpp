// How a map's values fit into registers and onto the stack.
#pragma once

#include "passes/cpu/target.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {

// Whether it applies such a function as `exp`, which takes many instructions.
bool is_costly(const Instruction<Element>& x);

// The shape of a map over these extents, with the dtype that leads and the stack that its values may take.
cpu::MapShape map_shape(const Body<Element>& body, Shape kept, Shape reduced, const Target& target);

// Chooses the sweep that stores the results, and the values that are kept between sweeps.
void plan_sweeps(cpu::RowMap& map, const Body<Element>& body, const Target& target);

}  // namespace ingot::passes
