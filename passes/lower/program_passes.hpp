// The passes on the Program, in the order in which they run.
#pragma once

#include <set>

#include "ir/program.hpp"

namespace ingot::passes {

// The buffers that a statement touches, itself or within its loop.
struct Footprint {
  std::set<ir::BufferId> read;
  std::set<ir::BufferId> written;
  std::set<ir::BufferId> added;
  bool tileable = true;

  explicit Footprint(const ir::Statement& statement);
  [[nodiscard]] std::set<ir::BufferId> all() const;
};

// Marks the statements that only optional outputs need.
void guard_optional_work(ir::Program& program);
// Wraps runs of row-by-row statements in tile loops, and gives the number of loops.
int tile_batch(ir::Program& program);
// Gives each buffer its offset, and the program its sizes. Gives the number of buffers that needed no fresh
// space.
int plan_memory(ir::Program& program, Index max_batch, bool reuse);
// Throws std::logic_error where a kernel could read what another buffer has overwritten.
void verify_memory(const ir::Program& program);

}  // namespace ingot::passes
