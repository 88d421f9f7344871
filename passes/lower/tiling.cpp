// Rows of a batch are independent, so a run of kernels goes tile by tile while its activations are still in
// cache.
//
// Statements are sorted into stages, each as early as its buffers allow. Odd stages are tile loops; even ones
// hold what has no batch axis or needs all rows. A sum over the batch is complete in the stage after the loop
// that adds to it.
#include <bit>
#include <map>

#include "passes/lower/program_passes.hpp"

namespace ingot::passes {
namespace {

using ir::Block;
using ir::BufferId;
using ir::Statement;

constexpr Index work_per_thread = 1'000'000;  // in multiply-adds' worth: less does not repay waking a thread
constexpr Index work_per_moved_byte = 8;      // from one core's cache to another's

bool has_rows(const ir::Buffer& buffer) { return ir::is_batched(buffer.type.shape); }

std::map<int, Block> sort_into_stages(const ir::Program& program, Block statements) {
  // The stages from which a buffer may be added to, read, and overwritten.
  struct Times {
    int assigned = 0;
    int complete = 0;
    int last_read = 0;
  };
  std::map<BufferId, Times> times;
  std::map<int, Block> stages;
  for (Statement& statement : statements) {
    const ir::Footprint footprint(statement);
    int stage = 0;
    for (const BufferId id : footprint.read) stage = std::max(stage, times[id].complete);
    for (const BufferId id : footprint.added)
      stage = std::max({stage, times[id].assigned, times[id].last_read});
    for (const BufferId id : footprint.written)
      stage = std::max({stage, times[id].complete, times[id].last_read});
    if ((stage % 2 == 1) != footprint.tileable) ++stage;

    const auto done = [&](BufferId id) {
      return stage + (footprint.tileable && !has_rows(program.buffers[id]) ? 1 : 0);
    };
    for (const BufferId id : footprint.read) times[id].last_read = std::max(times[id].last_read, done(id));
    for (const BufferId id : footprint.added) times[id].complete = std::max(times[id].complete, done(id));
    for (const BufferId id : footprint.written) times[id].assigned = times[id].complete = done(id);
    stages[stage].push_back(std::move(statement));
  }
  return stages;
}

Index work_per_row(const ir::Program& program, const Block& block) {
  Index work = 0;
  for (const Statement& statement : block) {
    if (statement.kind == Statement::steps) {
      work += statement.count * work_per_row(program, statement.body);
    } else {
      work += flops(statement.kernel, 1) + bytes_touched(program, statement.kernel, 2) -
              bytes_touched(program, statement.kernel, 1);
    }
  }
  return work;
}

// The buffers that sparse kernels look rows up in, or add rows into.
std::set<BufferId> tables_of(const Block& body) {
  std::set<BufferId> tables;
  ir::for_each_kernel(body, [&](const ir::Kernel& kernel) {
    if (kernel.kind == ir::Kernel::sparse_product || kernel.kind == ir::Kernel::sparse_outer) {
      tables.insert(kernel.ports[kernel.fixed_ports - 1].access.buffer);
    }
  });
  return tables;
}

// Each tile streams the weights once, so a tile is no smaller than they are, even if it then outgrows the
// cache. Of a table it touches only a part.
Index tile_rows(const ir::Program& program, const Statement& loop) {
  const std::set<BufferId> tables = tables_of(loop.body);
  Index row_bytes = 1;
  Index shared_bytes = 0;
  for (const BufferId id : ir::Footprint(loop).all()) {
    const ir::Buffer& buffer = program.buffers[id];
    if (buffer.home != ir::Home::caller && !is_arena(buffer.home)) continue;
    const Index bytes = buffer.type.bytes();
    (has_rows(buffer) ? row_bytes : shared_bytes) +=
        tables.contains(id) ? std::min(bytes / 2, 2 * cache_bytes) : bytes;
  }
  const bool has_steps =
      std::ranges::any_of(loop.body, [](const Statement& s) { return s.kind == Statement::steps; });
  // Each step reads the weights again, from further away the larger they are.
  const Index fewest = has_steps ? std::clamp<Index>(shared_bytes >> 14, 2, 16) : 1;
  const Index rows = std::max(std::max(cache_bytes, shared_bytes) / row_bytes, fewest);
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::min<Index>(rows, 1 << 16))));
}

Statement tile_loop(ir::Program& program, Block body) {
  Statement loop{.kind = Statement::tiles, .body = std::move(body)};
  const ir::Footprint footprint(loop);
  loop.count = tile_rows(program, loop);

  Index private_bytes = 0;
  for (const BufferId id : footprint.added) {
    if (has_rows(program.buffers[id])) continue;
    loop.accumulators.push_back({id, private_bytes});
    private_bytes += (program.buffers[id].type.bytes() + 63) / 64 * 64;
  }
  program.memory.per_further_thread = std::max(program.memory.per_further_thread, private_bytes);

  // Each thread fetches the weights that this call has packed from the other cores, and hands over its sums.
  Index moved_bytes = private_bytes;
  for (const BufferId id : footprint.read) {
    if (program.buffers[id].home == ir::Home::call) moved_bytes += program.buffers[id].type.bytes();
  }
  loop.rows_per_thread =
      1 + (work_per_thread + work_per_moved_byte * moved_bytes) / (work_per_row(program, loop.body) + 1);
  return loop;
}

// A buffer that one tile loop alone touches needs only a tile's rows.
void shrink_local_buffers(ir::Program& program) {
  std::map<BufferId, int> users;
  std::set<BufferId> in_tiles;
  for (const ir::Function& function : program.functions) {
    for (const Block* block : {&function.body, &function.commit, &function.rollback}) {
      for (const Statement& statement : *block) {
        for (const BufferId id : ir::Footprint(statement).all()) {
          ++users[id];
          if (statement.kind == Statement::tiles) in_tiles.insert(id);
        }
      }
    }
  }
  for (const BufferId id : in_tiles) {
    if (users[id] == 1 && program.buffers[id].home == ir::Home::batch)
      program.buffers[id].home = ir::Home::tile;
  }
}

}  // namespace

int tile_batch(ir::Program& program) {
  int loops = 0;
  for (ir::Function& function : program.functions) {
    for (auto& [stage, statements] : sort_into_stages(program, std::exchange(function.body, {}))) {
      if (stage % 2 == 0) {
        std::ranges::move(statements, std::back_inserter(function.body));
      } else {
        function.body.push_back(tile_loop(program, std::move(statements)));
        ++loops;
      }
    }
  }
  shrink_local_buffers(program);
  return loops;
}

}  // namespace ingot::passes
