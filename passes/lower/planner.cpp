// Views were settled by the lowering. Every other buffer goes in place over an operand at its last use, into
// the space of dead buffers, or into fresh space.
#include <map>
#include <numeric>

#include "ir/limits.hpp"
#include "passes/lower/arena.hpp"
#include "passes/lower/program_passes.hpp"

namespace ingot::passes {
namespace {

using ir::Buffer;
using ir::BufferId;
using ir::Home;
using ir::Port;
using ir::Statement;

class Planner {
 public:
  Planner(ir::Program& program, Index max_batch)
      : program_(program), buffers_(program.buffers), max_batch_(max_batch) {}

  int plan(bool reuse) {
    for (const ir::Function& function : program_.functions) {
      for (const ir::Block* block : {&function.body, &function.commit, &function.rollback}) time(*block);
    }
    stretch_over_loops();
    if (reuse) {
      for (const auto& [now, kernel] : kernels_) find_in_place(*kernel, now);
    }

    program_.max_batch = max_batch_;
    WorkspaceNeeds& memory = program_.memory;
    program_.snapshot_bytes = place({Home::snapshot}, 1, reuse).fixed;
    const Affine shared = place({Home::call, Home::batch}, max_batch_, reuse);
    memory.fixed = shared.fixed;
    memory.per_row = shared.per_row;
    memory.tile_per_row = place({Home::tile}, 2, reuse).per_row;  // all of it is per row
    for (const auto& [id, rows] : tile_rows_)
      memory.tile_most = std::max(memory.tile_most, buffers_[id].end(rows));
    const Index live = live_bytes();
    for (ir::Function& function : program_.functions) {
      if (!function.takes_workspace()) continue;
      function.live_bytes = live;
      function.workspace_bytes = memory.bytes(1, max_batch_);
    }
    return reused_;
  }

 private:
  struct Span {
    int first;
    int last;
    const Statement* loop;
  };

  void time(const ir::Block& block) {
    for (const Statement& statement : block) {
      const int now = ++clock_;
      if (statement.kind != Statement::run) {
        time(statement.body);
        loops_.push_back({now, ++clock_, &statement});
        continue;
      }
      kernels_.emplace_back(now, &statement.kernel);
      for (const Port& port : statement.kernel.ports) {
        Buffer& buffer = buffers_[port.access.buffer];
        if (buffer.first > buffer.last) buffer.first = now;
        buffer.last = now;
      }
    }
  }

  // What outlives one turn of a loop lives through all of it.
  void stretch_over_loops() {
    for (const auto& [first, last, loop] : loops_) {
      for (const BufferId id : ir::Footprint(*loop).all()) {
        Buffer& buffer = buffers_[id];
        if (buffer.home == Home::tile && loop->kind == Statement::tiles) tile_rows_[id] = loop->count;
        // Threads are at different points of a tile loop, and share the buffers that have the whole batch.
        const bool is_shared = buffer.home == Home::batch && loop->kind == Statement::tiles;
        if (buffer.first > first && buffer.last < last && !is_shared) continue;
        buffer.first = std::min(buffer.first, first);
        buffer.last = std::max(buffer.last, last);
      }
    }
  }

  void find_in_place(const ir::Kernel& kernel, int now) {
    std::set<BufferId> taken;
    for (const ir::Store& store : kernel.stores) {
      Buffer& result = buffers_[kernel.ports[store.port].access.buffer];
      if (!is_arena(result.home) || result.first != now) continue;
      for (const Port& source : kernel.ports) {
        const BufferId id = source.access.buffer;
        const Buffer& operand = buffers_[id];
        if (operand.last == now && operand.first < now && operand.home == result.home &&
            operand.type.dtype == result.type.dtype && operand.type.bytes() == result.type.bytes() &&
            may_overwrite(kernel, store, id) && taken.insert(id).second) {
          result.in_place_over = id;
          ++reused_;
          break;
        }
      }
    }
  }

  // Gives the arena's size.
  Affine place(std::initializer_list<Home> homes, Index most_rows, bool reuse) {
    std::vector<BufferId> order;
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      if (ir::contains(homes, buffers_[id].home) && buffers_[id].first <= buffers_[id].last)
        order.push_back(id);
    }
    std::ranges::stable_sort(order, {}, [&](BufferId id) { return buffers_[id].first; });

    // A chain of in-place results is one block.
    std::vector<Lifetime> blocks;
    std::map<BufferId, std::size_t> block_of;
    for (const BufferId id : order) {
      Buffer& buffer = buffers_[id];
      if (buffer.type.dtype != buffers_[order[0]].type.dtype) program_.mixes_types = true;
      const bool has_rows = ir::is_batched(buffer.type.shape);
      buffer.bytes = aligned_size(buffer.type.bytes(), has_rows);
      block_of[id] =
          buffer.in_place_over == ir::no_buffer ? blocks.size() : block_of.at(buffer.in_place_over);
      if (buffer.in_place_over == ir::no_buffer)
        blocks.push_back({buffer.bytes, has_rows, reuse ? buffer.first : 0});
      blocks[block_of[id]].last = reuse ? buffer.last : clock_;
    }
    const Arena arena = lay_out(blocks, most_rows);
    if (arena.bytes.at(most_rows) > ir::limits::total_bytes) {
      ir::fail("the intermediates together need more than the limit of {} GiB",
               ir::limits::total_bytes >> 30);
    }
    for (const BufferId id : order) {
      buffers_[id].offset = arena.offsets[block_of[id]].fixed;
      buffers_[id].offset_per_row = arena.offsets[block_of[id]].per_row;
    }
    reused_ += arena.reused;
    return arena.bytes;
  }

  [[nodiscard]] Index live_bytes() const {
    std::vector<Index> changes(clock_ + 2);
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      const Buffer& buffer = buffers_[id];
      if (buffer.bytes == 0 || buffer.home == Home::snapshot) continue;
      const Index rows = buffer.home == Home::call    ? 1
                         : buffer.home == Home::batch ? max_batch_
                                                      : std::min(max_batch_, tile_rows_.at(id));
      changes[buffer.first + (buffer.in_place_over == ir::no_buffer ? 0 : 1)] += buffer.bytes * rows;
      changes[buffer.last + 1] -= buffer.bytes * rows;
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return aligned_size(std::ranges::max(changes), false);
  }

  ir::Program& program_;
  std::vector<Buffer>& buffers_;
  Index max_batch_;
  int clock_ = 0;
  int reused_ = 0;
  std::vector<Span> loops_;  // inner ones first
  std::vector<std::pair<int, const ir::Kernel*>> kernels_;
  std::map<BufferId, Index> tile_rows_;
};

// Where one tile holds the largest batch, its buffers may as well lie among the batch's. Tells if any did.
bool merge_whole_tiles(const ir::Program& program, Index max_batch, std::vector<Buffer>& buffers) {
  bool merged = false;
  for (const ir::Function& function : program.functions) {
    for (const Statement& loop : function.body) {
      if (loop.kind != Statement::tiles || loop.count < max_batch) continue;
      for (const BufferId id : ir::Footprint(loop).all()) {
        if (buffers[id].home != Home::tile) continue;
        buffers[id].home = Home::batch;
        merged = true;
      }
    }
  }
  return merged;
}

}  // namespace

int plan_memory(ir::Program& program, Index max_batch, bool reuse) {
  std::vector<Buffer> merged = program.buffers;
  // With one function there is seldom anything dead for a tile to take the place of.
  if (!reuse || program.functions.size() < 2 || !merge_whole_tiles(program, max_batch, merged))
    return Planner(program, max_batch).plan(reuse);

  ir::Program other = program;
  other.buffers = std::move(merged);
  const int reused = Planner(program, max_batch).plan(reuse);
  const int other_reused = Planner(other, max_batch).plan(reuse);
  if (program.memory.bytes(1, max_batch) <= other.memory.bytes(1, max_batch)) return reused;
  program = std::move(other);
  return other_reused;
}

}  // namespace ingot::passes
