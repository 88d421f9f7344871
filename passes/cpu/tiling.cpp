// Rows of a batch are independent, so a run of kernels goes tile by tile while its values stay in the cache.
//
// Statements are sorted into stages, each as early as its buffers allow. Odd stages are tile loops; even ones
// hold what has no batch axis or needs all rows. A sum over the batch is complete in the stage after the loop
// that adds to it.
#include <bit>

#include "ir/program/footprint.hpp"
#include "passes/cpu/private_copies.hpp"
#include "passes/cpu/target.hpp"

namespace ingot::passes {
namespace {

std::map<int, Block> sort_into_stages(const Program& program, Block statements) {
  // The first stages in which a buffer has its start value, has its final value, and is no longer read.
  struct Times {
    int assigned = 0;
    int complete = 0;
    int last_read = 0;
  };
  std::map<BufferId, Times> times;
  std::map<int, Block> stages;
  for (Statement& statement : statements) {
    const Footprint footprint(statement);
    int stage = 0;
    for (const BufferId id : footprint.read) stage = std::max(stage, times[id].complete);
    for (const BufferId id : footprint.added)
      stage = std::max({stage, times[id].assigned, times[id].last_read});
    for (const BufferId id : footprint.written)
      stage = std::max({stage, times[id].complete, times[id].last_read});
    if ((stage % 2 == 1) != footprint.tileable) ++stage;

    const auto done = [&](BufferId id) {
      return stage + (footprint.tileable && !program.buffers[id].has_rows() ? 1 : 0);
    };
    for (const BufferId id : footprint.read) times[id].last_read = std::max(times[id].last_read, done(id));
    for (const BufferId id : footprint.added) times[id].complete = std::max(times[id].complete, done(id));
    for (const BufferId id : footprint.written) times[id].assigned = times[id].complete = done(id);
    stages[stage].push_back(std::move(statement));
  }
  return stages;
}

Dim work_per_row(const Program& program, const Block& block) {
  Dim work = 0;
  for (const Statement& statement : block) {
    if (const auto* loop = statement.as<StepLoop>())
      work += loop->steps * work_per_row(program, statement.body);
    const auto* kernel = statement.as<Kernel>();
    if (kernel == nullptr) continue;
    const Dim bytes = bytes_touched(program, *kernel);
    work += kernel->flops() + with_rows(bytes, 2) - with_rows(bytes, 1);
  }
  return with_rows(work, 1);
}

// The buffers that sparse kernels look rows up in, or add rows into.
std::set<BufferId> tables_of(const Block& body) {
  std::set<BufferId> tables;
  for_each_kernel(body, [&](const Kernel& kernel) {
    if (const auto* product = kernel.as<cpu::SparseProduct>())
      tables.insert(kernel.ports[product->table].access.buffer);
    if (const auto* outer = kernel.as<cpu::SparseOuter>())
      tables.insert(kernel.ports[outer->table].access.buffer);
  });
  return tables;
}

// Each tile streams the weights once, so a tile is no smaller than they are, even if it then outgrows the
// cache. A table counts for less, since a tile touches only some of its rows.
TileLoop tile_size(const Program& program, const Block& body, const Target& target) {
  const std::set<BufferId> tables = tables_of(body);
  Dim row_bytes = 1;
  Index shared_bytes = 0;
  for (const BufferId id : Footprint(body).all()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.home != Home::caller && !is_arena(buffer.home)) continue;
    const Index bytes = buffer.type.bytes().at(1);
    if (buffer.has_rows()) row_bytes += growing_bound(with_rows(buffer.type.bytes(), 1));
    if (!buffer.has_rows())
      shared_bytes += tables.contains(id) ? std::min(bytes / 2, 2 * target.cache_bytes) : bytes;
  }
  const bool has_steps =
      std::ranges::any_of(body, [](const Statement& s) { return s.as<StepLoop>() != nullptr; });
  const Index fewest = has_steps ? std::clamp(shared_bytes / target.step_weight_bytes_per_row,
                                              target.fewest_step_rows, target.most_step_rows)
                                 : 1;
  const Index budget = std::max(target.cache_bytes, shared_bytes);
  if (!row_bytes.is_fixed()) {
    const Dim rows = budget / row_bytes + (has_steps ? fewest : 0);
    return {.rows = rows.max() == 0 ? 1 : rows, .budget = budget};
  }
  const Index rows = std::max(budget / row_bytes.fixed(), fewest);
  return {
      static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::min(rows, target.most_tile_rows))))};
}

Statement tile_loop(Program& program, Block body, const Target& target) {
  const Footprint footprint(body);
  TileLoop loop = tile_size(program, body, target);

  PrivateCopies sums;
  for (const BufferId id : footprint.added) {
    if (!program.buffers[id].has_rows()) sums.add(program, id);
  }
  loop.sums = sums.copies;

  // Each thread fetches the weights that this call has packed from the other cores, and hands over its sums.
  Index moved_bytes = sums.bytes.min();
  for (const BufferId id : footprint.read) {
    if (program.buffers[id].home == Home::call) moved_bytes += program.buffers[id].type.bytes().min();
  }
  moved_bytes =
      std::max<Index>(moved_bytes, 0);  // the bound of a size that has differences in it may be loose
  loop.rows_per_thread = 1 + (target.work_per_thread + target.work_per_moved_byte * moved_bytes) /
                                 (growing_bound(work_per_row(program, body)) + 1);
  return {loop, std::move(body)};
}

// A buffer that one tile loop alone touches needs only a tile's rows.
void shrink_local_buffers(Program& program) {
  std::map<BufferId, int> users;
  std::set<BufferId> in_tiles;
  for (const Function& function : program.functions) {
    for (const Block* block : function.blocks()) {
      for (const Statement& statement : *block) {
        for (const BufferId id : Footprint(statement).all()) {
          ++users[id];
          if (statement.as<TileLoop>() != nullptr) in_tiles.insert(id);
        }
      }
    }
  }
  for (const BufferId id : in_tiles) {
    if (users[id] == 1 && program.buffers[id].home == Home::batch) program.buffers[id].home = Home::tile;
  }
}

int make_tiles(Program& program, const Target& target) {
  int loops = 0;
  for (Function& function : program.functions) {
    for (auto& [stage, statements] : sort_into_stages(program, std::exchange(function.body, {}))) {
      if (stage % 2 == 0) {
        std::ranges::move(statements, std::back_inserter(function.body));
      } else {
        function.body.push_back(tile_loop(program, std::move(statements), target));
        ++loops;
      }
    }
  }
  shrink_local_buffers(program);
  return loops;
}

}  // namespace

extern const Pass tile_batch{
    "tile-batch", "Runs kernels tile by tile of the batch, and shares the tiles among threads.", make_tiles};

}  // namespace ingot::passes
