#include "ir/program/footprint.hpp"

namespace ingot::ir {

Footprint::Footprint(std::span<const Statement> statements) {
  for_each_kernel(statements, [&](const Kernel& kernel) {
    tileable = tileable && kernel.tileable;
    for (const Port& port : kernel.ports) {
      (port.use == Port::reads ? read : port.use == Port::adds ? added : written).insert(port.access.buffer);
    }
  });
}

std::set<BufferId> Footprint::all() const {
  std::set<BufferId> buffers = read;
  buffers.insert(written.begin(), written.end());
  buffers.insert(added.begin(), added.end());
  return buffers;
}

bool may_overwrite(const Kernel& kernel, const Body<Element>::Store& store, BufferId operand) {
  const auto* map = kernel.as<cpu::Map>();
  if (map != nullptr && map->in_order) return false;
  // A map may store several pieces of one buffer, and computes them all before it stores any.
  const BufferId result = kernel.ports[store.to.port].access.buffer;
  std::vector<PortId> pieces;
  for (const auto& other : kernel.body.stores) {
    const Port& port = kernel.ports[other.to.port];
    if (port.access.buffer != result) continue;
    if (port.use != Port::writes || kernel.body.instructions[other.value].per_row) return false;
    pieces.push_back(other.to.port);
  }
  if (pieces.size() > 1 && map == nullptr) return false;
  for (PortId i = 0; i < std::ssize(kernel.ports); ++i) {
    const Access& access = kernel.ports[i].access;
    if (access.buffer == result && !contains(pieces, i)) return false;
    if (access.buffer != operand) continue;
    const auto lies_alike = [&](PortId piece) {
      const Access& stored = kernel.ports[piece].access;
      return access.layout == stored.layout && access.step_strides == stored.step_strides;
    };
    const auto gathers = [&](const Instruction<Element>& x) {
      return x.source() != nullptr && x.source()->indices != no_port &&
             (x.source()->port == i || x.source()->indices == i);
    };
    if (contains(kernel.operands(), i) || kernel.ports[i].use != Port::reads ||
        std::ranges::none_of(pieces, lies_alike) || std::ranges::any_of(kernel.body.instructions, gathers)) {
      return false;
    }
  }
  return true;
}

Dim bytes_touched(const Program& program, const Kernel& kernel) {
  Dim total = 0;
  std::set<BufferId> seen;
  for (const Port& port : kernel.ports) {
    const Buffer& buffer = program.buffer_of(port);
    if (!has_memory(buffer.home) || !seen.insert(port.access.buffer).second) continue;
    Dim bytes = buffer.type.bytes();
    // A step touches only its own share of a sequence.
    for (const Dim& stride : port.access.step_strides) {
      const Dim share = (stride.max() > 0 ? stride : -stride) * element_bytes(buffer.type.dtype) *
                        (buffer.has_rows() ? buffer.type.shape[0] : 1);
      if (stride != 0 && share.max() < bytes.max()) bytes = share;
    }
    total += bytes;
  }
  return total;
}

Index kernel_count(const Function& function) {
  Index total = 0;
  for (const Block* block : {&function.body, &function.commit})
    for_each_kernel(*block, [&](const Kernel& /*kernel*/) { ++total; });
  return total;
}

bool may_fail(const Function& function) {
  bool found = false;
  for_each_kernel(function.body, [&](const Kernel& kernel) { found = found || !kernel.faults().empty(); });
  return found;
}

}  // namespace ingot::ir
