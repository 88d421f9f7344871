// The check of the memory plan shares nothing with the planner. It runs the Program on ownership alone, each
// loop twice, and sees that whatever a kernel reads still belongs to the buffer that it means.
#include <map>

#include "ir/program/program.hpp"

namespace ingot::ir {
namespace {

// Whether the kernel's operands and its body use its ports as those are declared.
bool is_well_formed(const Kernel& kernel) {
  const auto exists = [&](PortId port) { return port >= no_port && port < std::ssize(kernel.ports); };
  const auto is_sound = [&](const Element& x, bool reads) {
    return x.port != no_port && exists(x.port) && exists(x.indices) &&
           (kernel.ports[x.port].use == Port::reads) == reads;
  };
  return kernel.body.is_ordered() && std::ranges::all_of(kernel.operands(), exists) &&
         std::ranges::all_of(kernel.body.stores,
                             [&](const auto& store) { return is_sound(store.to, false); }) &&
         std::ranges::all_of(kernel.body.instructions, [&](const auto& x) {
           return x.source() == nullptr || is_sound(*x.source(), true);
         });
}

class Rehearsal {
 public:
  Rehearsal(const Program& program, DimValues dims)
      : buffers_(program.buffers), dims_(std::move(dims)), intact_(buffers_.size()) {}

  void run(const Block& block, int depth = 0) {
    constexpr int deepest_repeated = 6;
    for (const Statement& statement : block) {
      if (const auto* kernel = statement.as<Kernel>()) run(*kernel);
      for (int turn = 0; turn < (depth < deepest_repeated ? 2 : 1); ++turn) run(statement.body, depth + 1);
      if (const auto* bands = statement.as<BandLoop>()) {
        for (const RollingRows& rows : bands->rolling) require_intact(rows.buffer);
      }
    }
  }

 private:
  void run(const Kernel& kernel) {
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
    if (is_arena(buffers_[id].home) && !intact_[id] && buffers_[id].type.bytes().at(dims_) != 0) {
      throw std::logic_error(
          fmt::format("the buffer '{}' is read unwritten or overwritten", buffers_[id].name));
    }
  }

  void claim(BufferId id) {
    const Buffer& buffer = buffers_[id];
    if (!is_arena(buffer.home) || intact_[id] || buffer.type.bytes().at(dims_) == 0) return;
    auto& owners = owners_[buffer.home == Home::batch ? Home::call : buffer.home];
    const Index end = (buffer.offset + buffer.type.bytes()).at(dims_);
    for (auto other = owners.upper_bound(buffer.offset.at(dims_));
         other != owners.end() && buffers_[other->second].offset.at(dims_) < end;) {
      intact_[other->second] = false;
      other = owners.erase(other);
    }
    owners[end] = id;
    intact_[id] = true;
  }

  const std::vector<Buffer>& buffers_;
  DimValues dims_;
  std::vector<bool> intact_;
  std::map<Home, std::map<Index, BufferId>> owners_;  // in each arena, by where they end
};

}  // namespace

void verify(const Program& program) {
  for (const Function& function : program.functions) {
    for_each_kernel_of(function, [](const Kernel& kernel) {
      if (!is_well_formed(kernel)) throw std::logic_error("a malformed kernel: " + outline(kernel));
    });
  }
  // Within a region offsets are linear in one size, so the two extremes speak for all others.
  for (const Index Symbol::*extreme : {&Symbol::min, &Symbol::max}) {
    DimValues dims;
    for (const Symbol& symbol : program.symbols) dims[symbol.name] = symbol.*extreme;
    Rehearsal rehearsal(program, with_stand_ins(dims, program.symbols));
    for (const Function& function : program.functions) {
      for (const Block* block : function.blocks()) rehearsal.run(*block);
    }
  }
}

}  // namespace ingot::ir
