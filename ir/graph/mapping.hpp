// Computes many instances of some nodes at once, along a further axis, as `vmap` does. That axis lies at
// `step_axis`, where a sequence has its steps.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// The operands of a node, each with the further axis at `axis`.
struct MappedOperands {
  Values operands;
  Index axis;
};

// `instances[i]` holds all `size` instances of x's operand i. It has no value where they are all the same.
MappedOperands map_operands(Value x, const Dim& size, const Values& instances);
// All instances of x. It must not be a composite, nor open, read or close a loop.
Value map_node(Value x, const Dim& size, const Values& instances);

// All instances of y, given `seeds` as the instances of `seed`. Only nodes that were built after the seed may
// depend on it, and every float carry among them is assumed to.
Value map_over_seed(Value y, Value seed, Value seeds);

}  // namespace ingot::ir
