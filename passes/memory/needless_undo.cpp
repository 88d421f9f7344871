// A scatter into state first saves what it replaces, for a failed call to put back. A call that cannot fail
// need not.

#include "ir/program/footprint.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

int drop_undo(Program& program) {
  int dropped = 0;
  for (Function& function : program.functions) {
    if (function.rollback.empty() || may_fail(function)) continue;
    std::set<BufferId> saved = Footprint(std::exchange(function.rollback, {})).read;
    for (const Block* block : function.blocks()) {
      for (const BufferId id : Footprint(*block).read) saved.erase(id);
    }
    dropped += static_cast<int>(std::erase_if(function.body, [&](const Statement& statement) {
      const std::set<BufferId> written = Footprint(statement).written;
      return written.size() == 1 && saved.contains(*written.begin());
    }));
  }
  return dropped;
}

}  // namespace

extern const Pass drop_needless_undo{
    "drop-needless-undo", "A call that cannot fail does not save the rows of state that it replaces.",
    drop_undo};

}  // namespace ingot::passes
