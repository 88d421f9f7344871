// A step touches a few lines in each row of each sequence. Those are more streams than a processor follows by
// itself, so the loop names them some steps ahead.
#include "ir/program/footprint.hpp"
#include "passes/cpu/target.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

Index step_bytes(const Program& program, const Port& port) {
  return port.access.step_strides.back().fixed() * element_bytes(program.buffer_of(port).type.dtype);
}

std::vector<Port> sequences_of(const Program& program, const Statement& loop, std::size_t depth,
                               const Target& target) {
  std::vector<Port> sequences;
  for (const Statement& statement : loop.body) {
    if (statement.as<Kernel>() == nullptr) continue;
    for (const Port& port : statement.as<Kernel>()->ports) {
      const Access& access = port.access;
      if (access.step_strides.size() != depth || !has_memory(program.buffers[access.buffer].home) ||
          !is_fixed({access.step_strides.back(), access.layout.offset}))
        continue;
      const Index bytes = step_bytes(program, port);
      const auto is_same = [&](const Port& other) { return other.access.buffer == access.buffer; };
      if (bytes < target.shortest_prefetched || bytes > target.longest_prefetched ||
          std::ranges::any_of(sequences, is_same))
        continue;
      Port& whole_step = sequences.emplace_back(port);
      whole_step.access.layout.offset += -(access.layout.offset.fixed() % access.step_strides.back().fixed());
    }
  }
  return sequences;
}

// `depth` is the nesting depth, from 1, that a step loop directly in `block` has.
int prefetch_in(const Program& program, Block& block, Index rows, std::size_t depth, const Target& target) {
  int count = 0;
  for (Statement& loop : block) {
    if (const auto* tiles = loop.as<TileLoop>())
      count += prefetch_in(program, loop.body, std::min(rows, std::max<Index>(tiles->rows.min(), 1)), depth,
                           target);
    auto* steps = loop.as<StepLoop>();
    if (steps == nullptr) continue;
    count += prefetch_in(program, loop.body, rows, depth + 1, target);
    std::vector<Port> sequences = sequences_of(program, loop, depth, target);
    Index bytes = 0;
    for (const Port& port : sequences) bytes += step_bytes(program, port) * (port.row_stride == 0 ? 1 : rows);
    // The steps that are on their way must fit in the cache beside the weights.
    if (bytes * kernel_sizes::steps_ahead > target.cache_bytes / 2) continue;
    count += static_cast<int>(sequences.size());
    steps->prefetched = std::move(sequences);
  }
  return count;
}

int add_prefetches(Program& program, const Target& target) {
  int count = 0;
  for (Function& function : program.functions)
    count += prefetch_in(program, function.body, program.max_batch, 1, target);
  return count;
}

}  // namespace

extern const Pass prefetch_steps{"prefetch-steps", "A scan fetches its sequences eight steps ahead.",
                                 add_prefetches};

}  // namespace ingot::passes
