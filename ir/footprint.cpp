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

}  // namespace ingot::ir
