// A statement is needed only for the results that depend on what it writes. If all of those are optional, it
// gets a guard, and is skipped when the caller wants none of them.
#include "ir/program/footprint.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

int add_guards(Program& program) {
  int guarded = 0;
  constexpr BufferId always = no_buffer;
  constexpr std::size_t most_conditions = 8;
  std::vector<std::set<BufferId>> needed_for(program.buffers.size());
  for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
    if (program.buffers[id].role != Role::none) needed_for[id] = {program.buffers[id].optional ? id : always};
  }

  for (auto function = program.functions.rbegin(); function != program.functions.rend(); ++function) {
    for (Block* block : {&function->rollback, &function->commit, &function->body}) {
      for (auto statement = block->rbegin(); statement != block->rend(); ++statement) {
        const Footprint footprint(*statement);
        std::set<BufferId> reasons;
        for (const auto* changed : {&footprint.written, &footprint.added}) {
          for (const BufferId id : *changed) reasons.insert(needed_for[id].begin(), needed_for[id].end());
        }
        // A statement that no result needs gets no guard either, so what it reads must be there.
        if (reasons.empty() || reasons.contains(always) || reasons.size() > most_conditions)
          reasons = {always};
        if (!reasons.contains(always)) statement->only_for.assign(reasons.begin(), reasons.end());
        guarded += statement->only_for.empty() ? 0 : 1;
        for (const BufferId id : footprint.read) needed_for[id].insert(reasons.begin(), reasons.end());
      }
    }
    // An earlier function cannot know what this one will be asked for, so it computes all that this reads.
    for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
      if (program.buffers[id].role == Role::none && !needed_for[id].empty()) needed_for[id] = {always};
    }
  }
  return guarded;
}

}  // namespace

extern const Pass guard_optional_work{
    "guard-optional-work",
    "Skips the kernels that are needed only for outputs which the caller leaves empty.", add_guards,
    Pass::required};

}  // namespace ingot::passes
