// The Program: a shallow tree of loops around kernels, over buffers with fixed places.
#pragma once

#include <array>

#include "ingot/workspace_needs.hpp"
#include "ir/kernels/kernels.hpp"
#include "ir/program/kernel.hpp"

namespace ingot::ir {

enum class Home : std::uint8_t {
  caller,    // a member or a span of the caller's, which the role and the name pick out
  constant,  // a table in the source
  // These three have no memory: loading gives the element's position, a size or the seed.
  positions,
  size,
  seed,
  // The arenas. `call` and `batch` share one, and each thread has a `tile`.
  call,
  batch,
  tile,
  temporary,  // what `prepare` needs only while it runs
  snapshot,   // what `prepare` leaves for the later functions
};

constexpr bool is_arena(Home home) { return home >= Home::call; }
constexpr bool is_of_prepare(Home home) { return home >= Home::temporary; }
constexpr bool has_memory(Home home) { return home <= Home::constant || is_arena(home); }

struct Buffer {
  Home home = Home::call;
  Type type{};  // dense
  std::string name{};
  Role role = Role::none;
  bool optional = false;           // the caller may leave it out
  std::vector<Number> elements{};  // of a constant
  Dim size{};                      // the value that loading gives, if the home is `size`

  // From the memory planner. In the `tile` arena, a Dim's batch stands for the rows of a tile.
  Dim offset = 0;
  Dim bytes = 0;   // with padding
  Dim region = 0;  // where its region starts, which is a part of `offset`
  int first = 1;   // the times between which it is live; first > last where nothing touches it
  int last = 0;
  BufferId in_place_over = no_buffer;

  [[nodiscard]] bool has_rows() const { return is_batched(type.shape); }
  [[nodiscard]] Dim end() const { return offset + bytes; }
};

// A buffer of which each thread but the first has a copy, at `offset` in its own space.
struct PrivateCopy {
  BufferId buffer = no_buffer;
  Dim offset = 0;
};

// Runs its body on one tile of the batch's rows at a time, and shares the tiles among threads.
struct TileLoop {
  // Which batches get code that is written for a single row.
  enum class OneRow : std::uint8_t { never, for_one_row, always };

  Dim rows = 1;             // in a tile; if that varies, at least 1 and no more than the call's memory holds
  Dim rows_per_thread = 1;  // the fewest that repay a thread
  Index budget = 0;         // the bytes that a tile is meant to fill
  std::vector<PrivateCopy> sums{};  // the buffers that it adds into
  OneRow one_row = OneRow::never;
};

// Runs its body once for each step of a loop in the Graph.
struct StepLoop {
  Dim steps = 1;
  bool backwards = false;
  std::vector<Port> prefetched{};  // where a step starts, in each sequence that is fetched ahead
};

// After each band, `count` elements of a buffer move back by `distance`, and then start at `to`.
struct RollingRows {
  BufferId buffer = no_buffer;
  Dim to = 0, distance = 0, count = 0;
};

// Takes a stack of matrices one by one, each in bands of rows. A port has a step stride for each axis of the
// stack, and then one for the bands of a matrix.
struct BandLoop {
  Shape stack{};
  Dim rows = 1;                        // of each matrix
  Index height = 1;                    // of each band but a matrix's last
  Dim rows_per_thread = 1;             // the fewest that repay a thread
  std::vector<PrivateCopy> scratch{};  // the buffers that hold only one band
  std::vector<RollingRows> rolling{};  // the rows in `scratch` that the next band reads again
};

// Within a BandLoop over pictures, the rows that one kernel computes. They run `ahead` rows past the band,
// because later kernels' windows reach further down. A thread's first band also computes `behind` rows before
// it. A port has one more step stride for the strip, whose step number is its first row, counted from the
// band's.
struct Strip {
  Dim rows = 1;      // of the kernel's whole picture
  Index height = 1;  // of a band in that picture
  Index ahead = 0, behind = 0;
};

// The rows of the present band, as an extent of a kernel. No dim of a graph can have this name.
inline constexpr std::string_view band_name = "#band";
inline Dim band_up_to(Index height) { return Dim(Symbol{std::string(band_name), 1, height}); }
inline bool is_band(const Dim& size) { return size.symbol() != nullptr && size.symbol()->name == band_name; }

struct Statement {
  std::variant<Kernel, TileLoop, StepLoop, BandLoop, Strip> kind{};
  std::vector<Statement> body{};     // of a loop
  std::vector<BufferId> only_for{};  // if not empty: skipped when the caller wants none of these

  // Null where the statement is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  template <class Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(&kind);
  }
};

using Block = std::vector<Statement>;

struct Function : Signature {
  Block body{};
  Block commit{};             // updates the state, once nothing has failed
  Block rollback{};           // undoes what `body` did to the state, if something has
  Index workspace_bytes = 0;  // for one thread at the largest sizes
  Index live_bytes = 0;       // the most that is live at once: the planner's lower bound

  [[nodiscard]] std::array<const Block*, 3> blocks() const { return {&body, &commit, &rollback}; }
};

// WorkspaceNeeds, for any values of the symbols. No part shrinks as those grow.
struct MemoryNeeds {
  Dim fixed = 0;
  Index per_row = 0;
  Dim tile_per_row = 0, tile_most = 0, per_further_thread = 0;
  Dim rows = unset;

  [[nodiscard]] WorkspaceNeeds at(const DimValues& dims) const {
    return {fixed.at(dims), per_row, tile_per_row.at(dims), tile_most.at(dims), per_further_thread.at(dims),
            rows.at(dims)};
  }
  // With the other symbols at their largest.
  [[nodiscard]] Index bytes(Index threads, Index batch) const { return at(batch).bytes(threads, batch); }
};

struct Program {
  std::vector<Buffer> buffers{};
  std::vector<Function> functions{};  // as in the Kernels that it came from
  std::vector<std::string> faults{};
  Dim batch = batch_up_to(1);
  Index max_batch = batch.max();
  std::vector<Symbol> symbols{};
  MemoryNeeds memory{};
  Index temporary_bytes = 0;
  Index snapshot_bytes = 0;
  // The first part of the snapshot, with the buffers that may hold indices which `prepare` has checked.
  Index index_bytes = 0;
  bool mixes_types = false;  // whether some arena holds several dtypes
  Index named_pointers = 0;  // the most buffers whose addresses one function keeps in variables

  [[nodiscard]] const Buffer& buffer_of(const Port& port) const { return buffers[port.access.buffer]; }
};

// Calls `visit` for each kernel, in order.
void for_each_kernel(auto& block, const auto& visit) {
  for (auto& statement : block) {
    if (auto* kernel = std::get_if<Kernel>(&statement.kind)) visit(*kernel);
    for_each_kernel(statement.body, visit);
  }
}

// The same for all the blocks of a function.
void for_each_kernel_of(auto& function, const auto& visit) {
  for (auto* block : {&function.body, &function.commit, &function.rollback}) for_each_kernel(*block, visit);
}

// A kernel's purpose and its axis groups, as in "map_rows [batch][10]".
std::string outline(const Kernel& kernel);
// "copy", "fill", or else the kernel's name.
std::string_view purpose(const Kernel& kernel);
// Such as "fc1:dense" and "grad loss:mean".
std::vector<std::string> fused_nodes(const Kernel& kernel);
// The loops and kernels, with the nodes that each fused and the buffers that it changes.
std::string to_string(const Program& program, const Function& function);

// Throws std::logic_error where a kernel is malformed, or could read what another buffer has overwritten.
void verify(const Program& program);

}  // namespace ingot::ir
