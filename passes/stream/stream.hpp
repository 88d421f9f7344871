// Turns an entry that takes a whole sequence into an ordinary one with state, which takes it block by block.
#pragma once

#include "ir/graph/module.hpp"

namespace ingot::passes {

// Does so for each entry that has a `stream`, and adds the state and the ranges that they need.
// Throws an Error that names the node, where an output depends on later positions.
void derive_streams(ir::Module& module);

}  // namespace ingot::passes
