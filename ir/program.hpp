// The Program: a shallow tree of loops around kernels, over buffers with fixed places.
#pragma once

#include "ingot/workspace_needs.hpp"
#include "ir/accumulator.hpp"
#include "ir/layout.hpp"
#include "ir/module.hpp"

namespace ingot::ir {

using BufferId = std::int32_t;
inline constexpr BufferId no_buffer = -1;

enum class Home : std::uint8_t {
  caller,    // a member or a span of the caller's, which the role and the name pick out
  constant,  // a table in the source
  // No memory: loading gives the position itself, counted from 0, the batch size or the seed.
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
  std::vector<Number> elements{};  // of a constant

  // From the memory planner. A buffer that nothing touches has first > last.
  Index offset = 0;
  Index offset_per_row = 0;
  Index bytes = 0;  // per row, in `batch` and `tile`
  int first = 1;
  int last = 0;
  BufferId in_place_over = no_buffer;

  // Where it lies in its arena, when the batch or the tile has `rows` rows.
  [[nodiscard]] Index begin(Index rows) const { return offset + offset_per_row * rows; }
  [[nodiscard]] Index end(Index rows) const {
    return begin(rows) + bytes * (is_batched(type.shape) ? rows : 1);
  }
};

struct Access {
  BufferId buffer = no_buffer;
  Layout layout{};
  Shape step_strides{};  // one for each enclosing step loop, from the outermost; missing ones are 0

  bool operator==(const Access&) const = default;
};

// A kernel's parameter. Its strides follow the kernel's axes.
struct Port {
  enum Kind : std::uint8_t { view, packed, pointer };
  enum Use : std::uint8_t { reads, writes, adds, scratch };

  Access access{};
  Kind kind = view;
  Use use = reads;
  Index row_stride = 0;  // from one row of the batch to the next
};

struct Instruction {
  enum Kind : std::uint8_t { constant, load, gather, product, apply, reduce };

  Kind kind = constant;
  DType dtype = DType::f32;
  const Op* op = nullptr;
  std::vector<int> operands{};  // earlier instructions
  bool per_row = false;         // it does not vary along the reduced axes
  bool cached = false;          // it is kept on the stack from one sweep along the row to the next
  bool unrounded = false;       // a multiplication that its one reader, a sum, fuses
  Number number{};
  int port = -1;
  int index_port = -1;  // of a gather, whose indices count in `index_stride`s
  Index index_stride = 0;
  int fault = -1;  // of a check: its number in Program::faults
};

struct Store {
  int value = 0;
  int port = 0;
  int index_port = -1;  // of a scatter
  Index index_stride = 0;
};

struct Kernel {
  // Each kind's axis groups, and the ports that come before those of its instructions.
  enum Kind : std::uint8_t {
    map,             // (axes)
    map_in_order,    // the same, but places may be written twice, so one thread does all
    map_rows,        // (kept), (reduced); vectors run along the reduced axes
    map_columns,     // the same; vectors run along the kept axes
    product,         // (stack), (rows), (depth), (columns); a, b
    pack,            // the same; b, packed
    routed_product,  // the same; route, scratch, a, b
    routed_outer,    // the same; route, scratch, a, g, out
    sparse_product,  // (rows), (slots), (features), (columns); indices, [values], scratch, table
    sparse_outer,    // the same; indices, [values], scratch, g, out
    pack_table,      // the same; table, packed
    unpack_table,    // the same; packed, table, which it adds to
    sparse_update,   // the same; table, and the sums of no features
  };

  Kind kind = map;
  std::vector<Shape> axes{};   // a negative extent is that many times the batch
  std::vector<DType> types{};  // a product's: a, b and the sums; a sparse one's: the table
  std::vector<Port> ports{};
  int fixed_ports = 0;
  std::vector<Instruction> body{};  // of a product, its epilogue
  std::vector<Store> stores{};
  std::vector<std::shared_ptr<const Origin>>
      origins{};          // the nodes that it fused; it is named after the first
  Index stack_bytes = 0;  // a map's: the most that its values take, in the widest registers
  bool tileable = false;  // any run of rows can go on its own
};

// A buffer that a tile loop adds into. Each further thread adds into a copy at `offset` in a space of its
// own.
struct Accumulator {
  BufferId buffer = no_buffer;
  Index offset = 0;
};

struct Statement {
  enum Kind : std::uint8_t { run, tiles, steps };

  Kind kind = run;
  Kernel kernel{};
  std::vector<Statement> body{};
  Index count = 0;  // the rows of a tile, or the number of steps
  bool backwards = false;
  Index rows_per_thread = 1;  // the fewest that repay a thread
  std::vector<Accumulator> accumulators{};
  std::vector<Port>
      prefetched{};  // of a step loop: where each step starts in the sequences that it fetches ahead
  std::vector<BufferId> only_for{};  // if any: it is skipped when the caller wants none of these
};

using Block = std::vector<Statement>;

struct Function {
  enum Kind : std::uint8_t {
    prepare,
    infer,
    infer_from_accumulators,
    update_accumulator,
    forward,
    backward,
    forward_backward
  };

  Kind kind = infer;
  Block body{};
  Block commit{};                     // updates the state, once nothing has failed
  Block rollback{};                   // undoes what `body` did to the state, if something has
  std::vector<std::string> inputs{};  // those that the caller must give
  Index workspace_bytes = 0;          // for one thread at max_batch
  Index live_bytes = 0;               // the most that is live at once: the planner's lower bound

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] bool infers() const { return kind == infer || kind == infer_from_accumulators; }
  [[nodiscard]] bool gives_gradients() const { return kind == backward || kind == forward_backward; }
  [[nodiscard]] bool takes_workspace() const { return kind != prepare && kind != update_accumulator; }
};

// Functions that hand values on to each other: prepare and infer, forward and backward, or forward_backward.
struct Program {
  std::vector<Buffer> buffers{};
  std::vector<Function> functions{};
  std::vector<std::string> faults{};  // the run-time errors, earliest first
  WorkspaceNeeds memory{};
  Index snapshot_bytes = 0;
  Index max_batch = 1;
  bool mixes_types = false;  // whether some arena holds several dtypes
};

// Calls `visit` for each kernel, in order.
template <class BlockType, class Visit>
void for_each_kernel(BlockType& block, const Visit& visit) {
  for (auto& statement : block) {
    if (statement.kind == Statement::run) visit(statement.kernel);
    for_each_kernel(statement.body, visit);
  }
}

Index kernel_count(const Function& function);
// Whether any of its kernels has a check.
bool may_fail(const Function& function);
// Estimates for one run of the kernel on `rows` rows.
Index flops(const Kernel& kernel, Index rows);
Index bytes_touched(const Program& program, const Kernel& kernel, Index rows);
// The reduction whose sweep along the row also stores the results that vary along it. It is the body's size
// where they need a sweep of their own, and -1 where there are none.
int storing_sweep(const Kernel& kernel);
// Whether calling the kernel would be a noticeable part of its time.
bool is_brief(const Kernel& kernel);
std::string_view to_string(Kernel::Kind kind);
// "copy", "fill", or else the name of its kind.
std::string_view purpose(const Kernel& kernel);
// Such as "fc1:dense" and "grad loss:mean".
std::vector<std::string> fused_nodes(const Kernel& kernel);
// The loops and kernels, with the nodes that each fused and the buffers that it touches.
std::string to_string(const Program& program, const Function& function);

// A cast of weights to integers, whose saturation `prepare` counts.
struct WeightCast {
  std::string parameter{};
  std::string node{};
};

struct CompiledEntry {
  std::string name{};
  std::vector<Declaration> inputs{};  // the members of its Inputs
  std::vector<Program> programs{};
  bool takes_seed_in_training = false;
  bool takes_seed_in_inference = false;
  std::vector<AccumulatorType> accumulators{};
  std::vector<std::string> inputs_beside_accumulators{};  // those that `infer` then still needs
  std::vector<WeightCast> weight_casts{};  // their counts go to the buffers "misfits[0]" and so on
};

// Everything that the emitter needs. `entries` follows module.entries.
struct Compiled {
  Module module{};
  std::vector<CompiledEntry> entries{};
};

}  // namespace ingot::ir
