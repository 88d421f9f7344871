// State is of two kinds. Learned state, such as running statistics, is part of the net as its weights are.
// The rest is memory, as of a stream or a recurrent net, and may start from its `init`.
#pragma once

#include "ir/graph/module.hpp"

namespace ingot::compiler {

// Sets `is_learned` on the state that training changes, and that inference reads without changing it.
void mark_learned_state(ir::Module& module);

// The names of the learned state on which an entry's inference depends, in the file's order.
std::vector<std::string> learned_state_for_inference(const ir::Module& module, const ir::Entry& entry);

}  // namespace ingot::compiler
