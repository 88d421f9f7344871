// Computes many instances of some nodes at once, along a further axis. That axis lies where a sequence has
// its steps.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// The operands of a node, each with the further axis at `axis`.
struct MappedOperands {
  Values operands;
  Index axis;
};

// `instances` has, for each operand of x, all its instances, or no value where those are the same.
MappedOperands map_operands(Value x, const Dim& size, const Values& instances);
// All instances of x, which is no part of a loop and no composite.
Value map_node(Value x, const Dim& size, const Values& instances);

// All instances of y, where `seed` has these. Only nodes that were built after the seed may depend on it, and
// every float carry among them is taken to.
Value map_over_seed(Value y, Value seed, Value seeds);

}  // namespace ingot::ir
