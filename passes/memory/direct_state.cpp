// The next state waits in the workspace so that a failed call changes nothing. Where no call can fail, it may
// as well be stored over the old one.

#include "ir/program/footprint.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

// The statements of one function's body that touch a buffer, in order.
struct Uses {
  const Statement* first = nullptr;
  const Statement* last = nullptr;
  int changes = 0;
};

std::map<BufferId, Uses> uses_in(const Block& body) {
  std::map<BufferId, Uses> uses;
  for (const Statement& statement : body) {
    const Footprint footprint(statement);
    for (const BufferId id : footprint.all()) {
      Uses& use = uses[id];
      if (use.first == nullptr) use.first = &statement;
      use.last = &statement;
      if (footprint.written.contains(id) || footprint.added.contains(id)) ++use.changes;
    }
  }
  return uses;
}

// What a copy in a function's `commit` reads, and what it writes.
std::pair<Access, Access> ends_of(const Statement& copy) {
  const Kernel& kernel = std::get<Kernel>(copy.kind);
  return {kernel.ports[kernel.body.instructions[0].source()->port].access,
          kernel.ports[kernel.body.stores[0].to.port].access};
}

// For each buffer with a next state that can be stored straight over the old one, the state's buffer.
std::map<BufferId, BufferId> direct_places(const Program& program, const Function& function) {
  std::set<BufferId> needed_elsewhere;
  for (const Function& other : program.functions) {
    if (&other != &function) needed_elsewhere.merge(Footprint(other.body).all());
  }
  std::map<BufferId, Uses> uses = uses_in(function.body);
  std::map<BufferId, BufferId> places;
  for (const Statement& copy : function.commit) {
    const Access next = ends_of(copy).first;
    const Access state = ends_of(copy).second;
    const Buffer& buffer = program.buffers[next.buffer];
    if (program.buffers[state.buffer].role != Role::state || buffer.home != Home::call ||
        next.layout != state.layout || buffer.type.bytes() != program.buffers[state.buffer].type.bytes() ||
        needed_elsewhere.contains(next.buffer) || uses[next.buffer].changes != 1) {
      continue;
    }
    const Statement* producer = uses[next.buffer].first;
    const Statement* last_reader = uses[state.buffer].last;
    const auto* kernel = producer->as<Kernel>();
    const auto fits = [&](const auto& store) {
      return kernel->ports[store.to.port].access.buffer == next.buffer &&
             may_overwrite(*kernel, store, state.buffer);
    };
    if (kernel != nullptr && (last_reader == nullptr || last_reader <= producer) &&
        std::ranges::any_of(kernel->body.stores, fits))
      places.emplace(next.buffer, state.buffer);
  }
  return places;
}

int store_directly(Program& program) {
  int saved = 0;
  for (Function& function : program.functions) {
    if (function.commit.empty() || may_fail(function)) continue;
    const std::map<BufferId, BufferId> places = direct_places(program, function);
    for_each_kernel_of(function, [&](Kernel& kernel) {
      for (Port& port : kernel.ports) {
        if (places.contains(port.access.buffer)) port.access.buffer = places.at(port.access.buffer);
      }
    });
    saved += static_cast<int>(std::erase_if(
        function.commit, [](const Statement& copy) { return ends_of(copy).first == ends_of(copy).second; }));
  }
  return saved;
}

}  // namespace

extern const Pass store_state_directly{
    "store-state-directly", "A call that cannot fail writes the next state without a copy.", store_directly};

}  // namespace ingot::passes
