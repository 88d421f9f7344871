// The kernels that add a table's rows to an accumulator, and take them from it.
#include "passes/lower/lowering.hpp"

namespace ingot::passes {

using ir::Access;
using ir::Kernel;
using ir::Port;
using ir::Value;

void Lowering::lower_updates() {
  ir::Values pairs;
  for (const ir::Result& result : graph_.results) {
    if (result.function == ir::Inference::update) pairs.push_back(graph_[result.node]);
  }
  const auto in_snapshot = [&](Value x, const Access& found) {
    return program_.buffers[found.buffer].home == ir::Home::constant ? copy_in(x, block_of(x)) : found;
  };
  const std::vector<ir::Axes> groups{{}, {}, {0}, {1}};
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const Value table = pairs[i];
    const Value start = pairs[i + 1];
    // As a sparse product reads it, so that the snapshot holds it once.
    Access rows = in_snapshot(table, in_memory(table));
    const bool packs = rows.layout.strides.back() > 1;
    if (packs) rows = packed(table, rows, table.shape(), groups, {table.dtype()}, Kernel::pack_table);

    KernelBuilder builder(table.shape(), max_batch_);
    builder.kernel.types = {table.dtype()};
    builder.add_port(rows, Port::reads, all_groups, packs ? Port::packed : Port::view);
    builder.add_port(in_snapshot(start, dense(start)), Port::reads, 0, Port::pointer);
    builder.end_fixed_ports(table.node().origin);
    emit(builder.finish(Kernel::sparse_update, groups), program_.functions[phase_].body);
  }
}

}  // namespace ingot::passes
