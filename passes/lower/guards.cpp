#include "passes/lower/program_passes.hpp"

namespace ingot::passes {

using ir::BufferId;

void guard_optional_work(ir::Program& program) {
  constexpr BufferId always = ir::no_buffer;
  constexpr std::size_t most_conditions = 8;
  std::vector<std::set<BufferId>> needed_for(program.buffers.size());
  for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
    const ir::Role role = program.buffers[id].role;
    if (role != ir::Role::none)
      needed_for[id] = {role == ir::Role::output || role == ir::Role::input_grad ? id : always};
  }

  for (auto function = program.functions.rbegin(); function != program.functions.rend(); ++function) {
    for (ir::Block* block : {&function->rollback, &function->commit, &function->body}) {
      for (auto statement = block->rbegin(); statement != block->rend(); ++statement) {
        const ir::Footprint footprint(*statement);
        std::set<BufferId> reasons;
        for (const auto* changed : {&footprint.written, &footprint.added}) {
          for (const BufferId id : *changed) reasons.insert(needed_for[id].begin(), needed_for[id].end());
        }
        if (reasons.contains(always) || reasons.size() > most_conditions) reasons = {always};
        if (!reasons.contains(always)) statement->only_for.assign(reasons.begin(), reasons.end());
        for (const BufferId id : footprint.read) needed_for[id].insert(reasons.begin(), reasons.end());
      }
    }
    // The function before cannot know what this one will be asked for.
    for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
      if (program.buffers[id].role == ir::Role::none && !needed_for[id].empty()) needed_for[id] = {always};
    }
  }
}

}  // namespace ingot::passes
