// The buffers of which each further thread of a loop has its own copy.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

struct PrivateCopies {
  // Makes room for a copy of the buffer in each further thread's part of the workspace. A thread's copy of a
  // batched buffer has one row.
  void add(Program& program, BufferId id) {
    copies.push_back({id, bytes});
    const Dim size = program.buffers[id].type.bytes();
    bytes += rounded_up(growing_bound(program.buffers[id].has_rows() ? with_rows(size, 1) : size),
                        WorkspaceNeeds::alignment);
    program.memory.per_further_thread = at_least_both(program.memory.per_further_thread, bytes);
  }

  std::vector<PrivateCopy> copies{};
  Dim bytes = 0;
};

}  // namespace ingot::passes
