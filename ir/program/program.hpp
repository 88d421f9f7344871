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
  // These three have no memory: loading gives the element's position, the batch size or the seed.
  positions,
  batch_size,
  seed,
  // The arenas. `call` and `batch` share one, and each thread has a `tile`.
  call,
  batch,
  tile,
  snapshot,
};

constexpr bool is_arena(Home home) { return home >= Home::call; }
constexpr bool has_memory(Home home) { return home <= Home::constant || is_arena(home); }

struct Buffer {
  Home home = Home::call;
  Type type{};  // dense
  std::string name{};
  Role role = Role::none;
  bool optional = false;           // the caller may leave it out
  std::vector<Number> elements{};  // of a constant

  // From the memory planner. In the `tile` arena, a Dim's batch stands for the rows of a tile.
  Dim offset = 0;
  Dim bytes = 0;  // with padding
  int first = 1;  // the times between which it is live; first > last where nothing touches it
  int last = 0;
  BufferId in_place_over = no_buffer;

  [[nodiscard]] bool has_rows() const { return is_batched(type.shape); }
  [[nodiscard]] Dim end() const { return offset + bytes; }
};

struct TileLoop {
  // A buffer that the loop adds into. Each further thread has a copy, at `offset` in its own space.
  struct Sum {
    BufferId buffer = no_buffer;
    Index offset = 0;
  };
  // Which batches get code that is written for a single row.
  enum class OneRow : std::uint8_t { never, for_one_row, always };

  Index rows = 1;
  Index rows_per_thread = 1;  // the fewest that repay a thread
  std::vector<Sum> sums{};
  OneRow one_row = OneRow::never;
};

struct StepLoop {
  Index steps = 1;
  bool backwards = false;
  std::vector<Port> prefetched{};  // where a step starts, in each sequence that is fetched ahead
};

struct Statement {
  std::variant<Kernel, TileLoop, StepLoop> kind{};
  std::vector<Statement> body{};     // of a loop
  std::vector<BufferId> only_for{};  // if any: it is skipped when the caller wants none of these

  // Null where it is of another kind.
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
  Index workspace_bytes = 0;  // for one thread at max_batch
  Index live_bytes = 0;       // the most that is live at once: the planner's lower bound

  [[nodiscard]] std::array<const Block*, 3> blocks() const { return {&body, &commit, &rollback}; }
};

struct Program {
  std::vector<Buffer> buffers{};
  std::vector<Function> functions{};  // as in the Kernels that it came from
  std::vector<std::string> faults{};
  Index max_batch = 1;
  WorkspaceNeeds memory{};
  Index snapshot_bytes = 0;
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
