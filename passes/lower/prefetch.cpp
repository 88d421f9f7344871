// A step touches a few lines in each row of each sequence. Those are more streams than a processor follows by
// itself, so the loop names them some steps ahead.
#include "ingot/kernel_sizes.hpp"
#include "passes/lower/program_passes.hpp"

namespace ingot::passes {
namespace {

using ir::Port;
using ir::Statement;

// A step that is shorter shares its line with the next ones, and one that is longer is a stream in itself.
constexpr Index shortest_step = 32, longest_step = 2048;

Index step_bytes(const ir::Program& program, const Port& port) {
  return port.access.step_strides.back() * ir::Type{program.buffers[port.access.buffer].type.dtype}.bytes();
}

std::vector<Port> sequences_of(const ir::Program& program, const Statement& loop, std::size_t depth) {
  std::vector<Port> sequences;
  for (const Statement& statement : loop.body) {
    for (const Port& port : statement.kernel.ports) {
      const ir::Access& access = port.access;
      if (access.step_strides.size() != depth || !has_memory(program.buffers[access.buffer].home)) continue;
      const Index bytes = step_bytes(program, port);
      const auto is_same = [&](const Port& other) { return other.access.buffer == access.buffer; };
      if (bytes < shortest_step || bytes > longest_step || std::ranges::any_of(sequences, is_same)) continue;
      Port& whole_step = sequences.emplace_back(port);
      whole_step.access.layout.offset -= access.layout.offset % access.step_strides.back();
    }
  }
  return sequences;
}

// `depth` counts the step loops that a loop in `block` would make.
int prefetch_in(const ir::Program& program, ir::Block& block, Index rows, std::size_t depth) {
  int count = 0;
  for (Statement& loop : block) {
    if (loop.kind == Statement::tiles)
      count += prefetch_in(program, loop.body, std::min(rows, loop.count), depth);
    if (loop.kind != Statement::steps) continue;
    count += prefetch_in(program, loop.body, rows, depth + 1);
    std::vector<Port> sequences = sequences_of(program, loop, depth);
    Index bytes = 0;
    for (const Port& port : sequences) bytes += step_bytes(program, port) * (port.row_stride == 0 ? 1 : rows);
    // The steps that are on their way must fit in the cache beside the weights.
    if (bytes * kernel_sizes::steps_ahead > cache_bytes / 2) continue;
    count += static_cast<int>(sequences.size());
    loop.prefetched = std::move(sequences);
  }
  return count;
}

}  // namespace

int prefetch_steps(ir::Program& program, Index max_batch) {
  int count = 0;
  for (ir::Function& function : program.functions) count += prefetch_in(program, function.body, max_batch, 1);
  return count;
}

}  // namespace ingot::passes
