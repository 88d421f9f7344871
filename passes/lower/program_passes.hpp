// The passes on the Program, in the order in which they run.
#pragma once

#include "ir/footprint.hpp"

namespace ingot::passes {

inline constexpr Index cache_bytes = Index{512} << 10;  // what a loop may expect of L2

// Marks the statements that only optional outputs need.
void guard_optional_work(ir::Program& program);
// Wraps runs of row-by-row statements in tile loops, and gives the number of loops.
int tile_batch(ir::Program& program);
// Has kernels store the next state over the old one, and gives the number of copies that this saves.
int store_state_directly(ir::Program& program);
// Has step loops fetch their sequences ahead, and gives the number of those.
int prefetch_steps(ir::Program& program, Index max_batch);
// Gives each buffer its offset, and the program its sizes. Gives the number of buffers that needed no fresh
// space.
int plan_memory(ir::Program& program, Index max_batch, bool reuse);
// Throws std::logic_error where a kernel could read what another buffer has overwritten.
void verify_memory(const ir::Program& program);

}  // namespace ingot::passes
