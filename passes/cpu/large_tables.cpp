// A batch touches few rows of a large table's gradient. A copy of it for each thread would cost far more
// than the work, so the kernels that add to it run after the tiles, and share the table itself among the
// threads. They also mark those rows, for `zero_grads` and the optimisers.
#include "ir/program/footprint.hpp"
#include "passes/cpu/target.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

// The elements in one row of a table. This must agree with TensorInfo::rows.
Dim row_length(const Shape& table) { return table.size() < 2 ? 1 : table.back(); }

// Where a kernel adds to the places that indices name.
struct IndexedSums {
  PortId table = no_port;
  Port indices{};  // with a stride for each of `extents`
  Shape extents{};
  bool keeps_to_rows = false;  // it writes only to the table's rows that the indices name
};

std::optional<IndexedSums> indexed_sums_of(const Kernel& kernel, const Program& program) {
  const auto has_rows_of = [&](const Port& table, const Dim& index_stride, const Dim& reach) {
    const Shape& shape = program.buffer_of(table).type.shape;
    return table.kind == Port::view && table.access.layout.offset == 0 && table.access.step_strides.empty() &&
           index_stride == row_length(shape) && reach.max() < index_stride.min();
  };
  if (const auto* outer = kernel.as<cpu::SparseOuter>()) {
    const Port& table = kernel.ports[outer->table];
    const Strides& strides = table.access.layout.strides;
    Port indices = kernel.ports[outer->indices];
    indices.access.layout.strides = {1};
    return IndexedSums{outer->table,
                       indices,
                       {count(outer->shape.rows) * count(outer->shape.slots)},
                       table.kind == Port::view && strides[1] == 1 &&
                           has_rows_of(table, strides[0], count(outer->shape.columns) - 1)};
  }
  const auto* map = kernel.as<cpu::Map>();
  if (map == nullptr || !map->in_order) return std::nullopt;
  const Element& to = kernel.body.stores[0].to;
  if (to.indices == no_port || kernel.ports[to.port].use != Port::adds) return std::nullopt;
  IndexedSums sums{to.port, kernel.ports[to.indices]};
  const Strides index_strides = std::exchange(sums.indices.access.layout.strides, {});
  const Strides& strides = kernel.ports[to.port].access.layout.strides;
  Dim reach = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    reach += strides[axis] * (map->shape.kept[axis] - 1);
    if (index_strides[axis] == 0) continue;
    sums.extents.push_back(map->shape.kept[axis]);
    sums.indices.access.layout.strides.push_back(index_strides[axis]);
  }
  if (sums.extents.empty())
    std::tie(sums.extents, sums.indices.access.layout.strides) = std::pair(Shape{1}, Strides{1});
  sums.keeps_to_rows = has_rows_of(kernel.ports[to.port], to.index_stride, reach) &&
                       std::ranges::all_of(strides, [](const Dim& stride) { return stride.min() >= 0; });
  return sums;
}

// Whether the elements of different columns, which are the map's last axis, can never meet.
bool has_own_columns(const Kernel& scatter) {
  const Element& to = scatter.body.stores[0].to;
  const Dim& columns = scatter.as<cpu::Map>()->shape.kept.back();
  const Strides& strides = scatter.ports[to.port].access.layout.strides;
  return scatter.ports[to.indices].access.layout.strides.back() == 0 && strides.back() == 1 &&
         std::ranges::count(strides, 0) + 1 == std::ssize(strides) && to.index_stride.min() >= columns.max();
}

// A kernel that sets the mark of each row that the indices name. The first mark is for the index -1, which
// names no row.
Kernel marking(IndexedSums sums, BufferId marks, const Kernel& beside) {
  sums.indices.kind = Port::view;
  const Port target{{marks, {1, Strides(sums.extents.size())}}, Port::view, Port::writes};
  Kernel kernel{cpu::Map{{DType::i32, sums.extents}, true},
                {sums.indices, target},
                {.origins = {beside.body.origins[0]}}};
  const Register one =
      kernel.body.add({instruction::Constant{Number::from_integer(1, DType::u8)}, DType::u8});
  kernel.body.stores.push_back({one, {1, 0, 1}});
  return kernel;
}

void add_marking(Block& block, Program& program, const std::map<BufferId, BufferId>& marks) {
  for (auto statement = block.begin(); statement != block.end(); ++statement) {
    add_marking(statement->body, program, marks);
    const auto* kernel = statement->as<Kernel>();
    const std::optional<IndexedSums> sums =
        kernel != nullptr ? indexed_sums_of(*kernel, program) : std::nullopt;
    if (!sums) continue;
    if (const auto own = marks.find(kernel->ports[sums->table].access.buffer); own != marks.end())
      statement = block.insert(statement + 1, {marking(*sums, own->second, *kernel)});
  }
}

int share_tables(Program& program, const Target& target) {
  int shared = 0;
  std::map<BufferId, bool> changes_by_rows;
  const auto share = [&](Kernel& kernel) {
    const std::optional<IndexedSums> sums = indexed_sums_of(kernel, program);
    for (PortId i = 0; i < std::ssize(kernel.ports); ++i) {
      const Buffer& buffer = program.buffer_of(kernel.ports[i]);
      if (kernel.ports[i].use == Port::reads || buffer.has_rows() ||
          buffer.type.bytes().max() < target.large_table)
        continue;
      const bool is_table = sums && sums->table == i;
      bool& by_rows = changes_by_rows.emplace(kernel.ports[i].access.buffer, true).first->second;
      // Marks would not pay for shorter rows, and the "rows" of a complex table are single numbers here.
      const bool has_long_rows =
          row_length(buffer.type.shape).min() * element_bytes(buffer.type.dtype) >= target.line_bytes;
      by_rows =
          by_rows && has_long_rows && is_table && sums->keeps_to_rows && buffer.role == Role::param_grad;
      if (!is_table) continue;
      kernel.tileable = false;
      if (auto* scatter = kernel.as<cpu::Map>()) scatter->shares_columns = has_own_columns(kernel);
      ++shared;
    }
  };
  for (Function& function : program.functions) for_each_kernel(function.body, share);

  std::map<BufferId, BufferId> marks;
  for (const auto& [id, by_rows] : changes_by_rows) {
    if (!by_rows) continue;
    const Buffer gradient = program.buffers[id];
    marks[id] = static_cast<BufferId>(program.buffers.size());
    const Index rows = count(gradient.type.shape).fixed() / row_length(gradient.type.shape).fixed();
    program.buffers.push_back({Home::caller, {DType::u8, {rows + 1}}, gradient.name, Role::row_marks});
  }
  if (marks.empty()) return shared;
  for (Function& function : program.functions) add_marking(function.body, program, marks);
  return shared;
}

}  // namespace

extern const Pass share_large_tables{
    "share-large-tables",
    "Threads share a large table's gradient instead of copying it, and the rows "
    "that a batch touches are marked.",
    share_tables, Pass::required};

}  // namespace ingot::passes
