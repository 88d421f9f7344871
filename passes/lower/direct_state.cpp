// The next state waits in the workspace so that a failed call changes nothing. Where no call can fail, it may
// as well be stored over the old one.
#include <map>

#include "passes/lower/program_passes.hpp"

namespace ingot::passes {
namespace {

using ir::BufferId;
using ir::Statement;

// The statements of one function's body that touch a buffer, in order.
struct Uses {
  const Statement* first = nullptr;
  const Statement* last = nullptr;
  int changes = 0;
};

std::map<BufferId, Uses> uses_in(const ir::Block& body) {
  std::map<BufferId, Uses> uses;
  for (const Statement& statement : body) {
    const ir::Footprint footprint(statement);
    for (const BufferId id : footprint.all()) {
      Uses& use = uses[id];
      if (use.first == nullptr) use.first = &statement;
      use.last = &statement;
      if (footprint.written.contains(id) || footprint.added.contains(id)) ++use.changes;
    }
  }
  return uses;
}

// For each buffer that can be a part of the state itself, that part.
std::map<BufferId, BufferId> direct_places(const ir::Program& program, const ir::Function& function) {
  std::set<BufferId> needed_elsewhere;
  for (const ir::Function& other : program.functions) {
    if (&other != &function) needed_elsewhere.merge(ir::Footprint(other.body).all());
  }
  std::map<BufferId, Uses> uses = uses_in(function.body);
  std::map<BufferId, BufferId> places;
  for (const Statement& copy : function.commit) {
    const ir::Access& next = copy.kernel.ports.front().access;
    const ir::Access& state = copy.kernel.ports.back().access;
    const ir::Buffer& buffer = program.buffers[next.buffer];
    if (buffer.home != ir::Home::call || next.layout != state.layout ||
        buffer.type.bytes() != program.buffers[state.buffer].type.bytes() ||
        needed_elsewhere.contains(next.buffer) || uses[next.buffer].changes != 1) {
      continue;
    }
    const Statement* producer = uses[next.buffer].first;
    const Statement* last_reader = uses[state.buffer].last;
    const auto fits = [&](const ir::Store& store) {
      return producer->kernel.ports[store.port].access.buffer == next.buffer &&
             may_overwrite(producer->kernel, store, state.buffer);
    };
    if ((last_reader == nullptr || last_reader <= producer) &&
        std::ranges::any_of(producer->kernel.stores, fits))
      places.emplace(next.buffer, state.buffer);
  }
  return places;
}

}  // namespace

int store_state_directly(ir::Program& program) {
  int saved = 0;
  for (ir::Function& function : program.functions) {
    if (function.commit.empty() || may_fail(function)) continue;
    const std::map<BufferId, BufferId> places = direct_places(program, function);
    for (ir::Block* block : {&function.body, &function.commit}) {
      ir::for_each_kernel(*block, [&](ir::Kernel& kernel) {
        for (ir::Port& port : kernel.ports) {
          if (const auto place = places.find(port.access.buffer); place != places.end())
            port.access.buffer = place->second;
        }
      });
    }
    saved += static_cast<int>(std::erase_if(function.commit, [](const Statement& copy) {
      return copy.kernel.ports.front().access == copy.kernel.ports.back().access;
    }));
  }
  return saved;
}

}  // namespace ingot::passes
