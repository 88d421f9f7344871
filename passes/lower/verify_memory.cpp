// A check of the plan that shares nothing with the planner: it runs the program on ownership alone, each loop
// twice, and sees that whatever a kernel reads still belongs to the buffer that it means.
#include <map>

#include "passes/lower/program_passes.hpp"

namespace ingot::passes {
namespace {

using ir::BufferId;
using ir::Port;

class Rehearsal {
 public:
  Rehearsal(const ir::Program& program, Index rows)
      : buffers_(program.buffers), rows_(rows), intact_(buffers_.size()) {}

  void run(const ir::Block& block, int depth = 0) {
    constexpr int deepest_repeated = 6;
    for (const ir::Statement& statement : block) {
      if (statement.kind == ir::Statement::run) run(statement.kernel);
      for (int turn = 0; turn < (depth < deepest_repeated ? 2 : 1); ++turn) run(statement.body, depth + 1);
    }
  }

 private:
  void run(const ir::Kernel& kernel) {
    for (const Port& port : kernel.ports) {
      if (port.use == Port::reads || port.use == Port::adds) require_intact(port.access.buffer);
    }
    std::set<BufferId> replaced;
    for (const Port& port : kernel.ports) {
      if (port.use == Port::reads) continue;
      claim(port.access.buffer);
      replaced.insert(buffers_[port.access.buffer].in_place_over);
    }
    for (const Port& port : kernel.ports) {
      if (port.use != Port::reads || !replaced.contains(port.access.buffer))
        require_intact(port.access.buffer);
    }
  }

  void require_intact(BufferId id) const {
    if (is_arena(buffers_[id].home) && !intact_[id] && buffers_[id].type.bytes() > 0) {
      throw std::logic_error(
          fmt::format("the buffer '{}' is read unwritten or overwritten", buffers_[id].name));
    }
  }

  void claim(BufferId id) {
    const ir::Buffer& buffer = buffers_[id];
    if (!is_arena(buffer.home) || intact_[id]) return;
    auto& owners =
        owners_[buffer.home == ir::Home::batch ? ir::Home::call : buffer.home];  // by where they end
    const Index end = buffer.begin(rows_) + buffer.type.bytes(rows_);
    for (auto other = owners.upper_bound(buffer.begin(rows_));
         other != owners.end() && buffers_[other->second].begin(rows_) < end;) {
      intact_[other->second] = false;
      other = owners.erase(other);
    }
    owners[end] = id;
    intact_[id] = true;
  }

  const std::vector<ir::Buffer>& buffers_;
  Index rows_;
  std::vector<bool> intact_;
  std::map<ir::Home, std::map<Index, BufferId>> owners_;
};

}  // namespace

void verify_memory(const ir::Program& program) {
  // Offsets are linear in the batch, so its two extremes speak for all sizes.
  for (const Index rows : {Index{1}, program.max_batch}) {
    Rehearsal rehearsal(program, rows);
    for (const ir::Function& function : program.functions) {
      for (const ir::Block* block : {&function.body, &function.commit, &function.rollback})
        rehearsal.run(*block);
    }
  }
}

}  // namespace ingot::passes
