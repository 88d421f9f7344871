#include "ir/footprint.hpp"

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

bool may_overwrite(const Kernel& kernel, const Store& store, BufferId operand) {
  const Port& result = kernel.ports[store.port];
  if (kernel.kind == Kernel::map_in_order || result.use != Port::writes || kernel.body[store.value].per_row)
    return false;
  for (int i = 0; i < std::ssize(kernel.ports); ++i) {
    const Access& access = kernel.ports[i].access;
    if (access.buffer == result.access.buffer && i != store.port) return false;
    if (access.buffer != operand) continue;
    const auto indexes = [&](const Instruction& x) {
      return x.index_port == i || (x.index_port >= 0 && x.port == i);
    };
    if (i < kernel.fixed_ports || kernel.ports[i].use != Port::reads ||
        access.layout != result.access.layout || access.step_strides != result.access.step_strides ||
        std::ranges::any_of(kernel.body, indexes)) {
      return false;
    }
  }
  return true;
}

}  // namespace ingot::ir
