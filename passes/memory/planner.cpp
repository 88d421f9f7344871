// Gives each buffer its offset. It goes in place over an operand at its last use, into
// the space of dead buffers, or into fresh space.
#include <numeric>

#include "ir/limits.hpp"
#include "ir/program/footprint.hpp"
#include "passes/memory/regions.hpp"

namespace ingot::passes {
namespace {

class Planner {
 public:
  explicit Planner(Program& program)
      : program_(program), buffers_(program.buffers), max_batch_(program.max_batch) {}

  int plan(bool reuse) {
    for (const Function& function : program_.functions) {
      for (const Block* block : function.blocks()) time(*block);
    }
    stretch_over_loops();
    if (reuse) {
      for (const auto& [now, kernel] : kernels_) find_in_place(*kernel, now);
    }

    MemoryNeeds& memory = program_.memory;
    place_snapshot();
    program_.temporary_bytes = place({Home::temporary}, 1, reuse).plain_bytes.constant;
    const Regions shared = place({Home::call, Home::batch}, max_batch_, reuse);
    memory.fixed = shared.varying_bytes + shared.plain_bytes.constant;
    memory.per_row = shared.plain_bytes.per_row;
    const Regions tile = place({Home::tile}, 2, reuse);  // every size here is a multiple of the rows
    memory.tile_per_row = tile.varying_bytes / rows_ + tile.plain_bytes.per_row;
    for (const auto& [id, loop] : tile_loops_)
      memory.tile_most = at_least_both(memory.tile_most, most_bytes(buffers_[id], *loop));
    const Index live = live_bytes();
    for (Function& function : program_.functions) {
      if (!function.takes_workspace) continue;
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

  // What a tile loop may need of its arena for the buffer, however large the batch.
  [[nodiscard]] Dim most_bytes(const Buffer& buffer, const TileLoop& loop) const {
    const Dim& whole_row = program_.memory.tile_per_row;
    if (!loop.rows.is_fixed()) return whole_row * std::max<Index>(loop.rows.min(), 1) + loop.budget;
    return (whole_row.is_fixed() ? buffer.end() / rows_ : whole_row) * loop.rows;
  }

  void time(const Block& block) {
    for (const Statement& statement : block) {
      const int now = ++clock_;
      const auto* kernel = statement.as<Kernel>();
      if (kernel == nullptr) {
        time(statement.body);
        loops_.push_back({now, ++clock_, &statement});
        continue;
      }
      kernels_.emplace_back(now, kernel);
      for (const Port& port : kernel->ports) {
        Buffer& buffer = buffers_[port.access.buffer];
        if (buffer.first > buffer.last) buffer.first = now;
        buffer.last = now;
      }
    }
  }

  // A buffer that is live before or after a loop is needed in each turn, so it lives through the whole loop.
  void stretch_over_loops() {
    for (const auto& [first, last, loop] : loops_) {
      const auto* tiles = loop->as<TileLoop>();
      const auto* bands = loop->as<BandLoop>();
      for (const BufferId id : Footprint(*loop).all()) {
        Buffer& buffer = buffers_[id];
        if (buffer.home == Home::tile && tiles != nullptr) tile_loops_[id] = tiles;
        // Threads are at different points of a tile loop, and share the buffers that have the whole batch.
        const bool is_shared = buffer.home == Home::batch && tiles != nullptr;
        const bool rolls =
            bands != nullptr && std::ranges::count(bands->rolling, id, &RollingRows::buffer) != 0;
        if (buffer.first > first && buffer.last < last && !is_shared && !rolls) continue;
        buffer.first = std::min(buffer.first, first);
        buffer.last = std::max(buffer.last, last);
      }
    }
  }

  void find_in_place(const Kernel& kernel, int now) {
    std::set<BufferId> taken;
    for (const auto& store : kernel.body.stores) {
      Buffer& result = buffers_[kernel.ports[store.to.port].access.buffer];
      if (!is_arena(result.home) || result.home == Home::snapshot || result.first != now) continue;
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

  [[nodiscard]] std::vector<BufferId> by_first_use(std::initializer_list<Home> homes) const {
    std::vector<BufferId> order;
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      if (contains(homes, buffers_[id].home) && buffers_[id].first <= buffers_[id].last) order.push_back(id);
    }
    std::ranges::stable_sort(order, {}, [&](BufferId id) { return buffers_[id].first; });
    return order;
  }

  // No buffer of the snapshot dies. A checked index is an i32 or an i64, or is chosen by a bool. Buffers of
  // those dtypes come first, so that a cache file can vouch for them without reading all the rest.
  void place_snapshot() {
    Index end = 0;
    for (const bool indices : {true, false}) {
      for (const BufferId id : by_first_use({Home::snapshot})) {
        Buffer& buffer = buffers_[id];
        if (contains(std::array{DType::i32, DType::i64, DType::boolean}, buffer.type.dtype) != indices)
          continue;
        buffer.offset = end;
        buffer.bytes = WorkspaceNeeds::aligned(buffer.type.bytes().fixed());
        end = buffer.end().fixed();
      }
      (indices ? program_.index_bytes : program_.snapshot_bytes) = end;
    }
    check_limit(end);
  }

  static void check_limit(Index bytes) {
    if (bytes > limits::total_bytes)
      fail("the intermediates together need more than the limit of {} GiB", limits::total_bytes >> 30);
  }

  Regions place(std::initializer_list<Home> homes, Index most_rows, bool reuse) {
    const std::vector<BufferId> order = by_first_use(homes);
    // A chain of in-place results is one block.
    std::vector<SizedBlock> blocks;
    std::map<BufferId, std::size_t> block_of;
    for (const BufferId id : order) {
      Buffer& buffer = buffers_[id];
      if (buffer.type.dtype != buffers_[order[0]].type.dtype) program_.mixes_types = true;
      block_of[id] = buffer.in_place_over == no_buffer ? blocks.size() : block_of.at(buffer.in_place_over);
      if (buffer.in_place_over == no_buffer)
        blocks.push_back({buffer.type.bytes(), reuse ? buffer.first : 0});
      blocks[block_of[id]].last = reuse ? buffer.last : clock_;
    }
    Regions arena = lay_out_regions(blocks, rows_, most_rows);
    check_limit(std::max(arena.varying_bytes.at(most_rows), arena.plain_bytes.at(most_rows)));
    for (const BufferId id : order) {
      const BlockPlace& place = arena.places[block_of[id]];
      std::tie(buffers_[id].region, buffers_[id].offset, buffers_[id].bytes) =
          std::tie(place.region, place.offset, place.bytes);
    }
    reused_ += arena.reused;
    return arena;
  }

  [[nodiscard]] Index live_bytes() const {
    std::vector<Index> changes(clock_ + 2);
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      const Buffer& buffer = buffers_[id];
      if (buffer.bytes == 0 || is_of_prepare(buffer.home)) continue;
      const Index rows = buffer.home == Home::tile
                             ? std::clamp<Index>(tile_loops_.at(id)->rows.min(), 1, max_batch_)
                             : max_batch_;
      changes[buffer.first + (buffer.in_place_over == no_buffer ? 0 : 1)] += buffer.bytes.at(rows);
      changes[buffer.last + 1] -= buffer.bytes.at(rows);
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return WorkspaceNeeds::aligned(std::ranges::max(changes));
  }

  Program& program_;
  std::vector<Buffer>& buffers_;
  Index max_batch_;
  Dim rows_ = program_.batch;
  int clock_ = 0;
  int reused_ = 0;
  std::vector<Span> loops_;  // inner ones first
  std::vector<std::pair<int, const Kernel*>> kernels_;
  std::map<BufferId, const TileLoop*> tile_loops_;
};

// Where one tile holds the largest batch, moves its buffers into the batch's arena. Tells whether any moved.
bool merge_whole_tiles(const Program& program, std::vector<Buffer>& buffers) {
  bool merged = false;
  for (const Function& function : program.functions) {
    for (const Statement& loop : function.body) {
      if (loop.as<TileLoop>() == nullptr || loop.as<TileLoop>()->rows.min() < program.max_batch) continue;
      for (const BufferId id : Footprint(loop).all()) {
        if (buffers[id].home != Home::tile) continue;
        buffers[id].home = Home::batch;
        merged = true;
      }
    }
  }
  return merged;
}

int plan_apart(Program& program) { return Planner(program).plan(false); }

int plan_with_reuse(Program& program) {
  std::vector<Buffer> merged = program.buffers;
  // With one function there is seldom anything dead for a tile to take the place of.
  if (program.functions.size() < 2 || !merge_whole_tiles(program, merged)) return Planner(program).plan(true);

  Program other = program;
  other.buffers = std::move(merged);
  const int reused = Planner(program).plan(true);
  const int other_reused = Planner(other).plan(true);
  if (program.memory.bytes(1, program.max_batch) <= other.memory.bytes(1, program.max_batch)) return reused;
  program = std::move(other);
  return other_reused;
}

}  // namespace

extern const Pass reuse_memory{"reuse-memory", "Puts results over dead buffers, or in place over an operand.",
                               plan_with_reuse, Pass::optional, plan_apart};

}  // namespace ingot::passes
