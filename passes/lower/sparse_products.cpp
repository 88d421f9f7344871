// Sparse products and their gradients, and whether their tables are packed.
#include "ingot/kernel_sizes.hpp"
#include "ir/op.hpp"
#include "passes/lower/lowering.hpp"

namespace ingot::passes {

using ir::Access;
using ir::Axes;
using ir::Kernel;
using ir::Port;
using ir::Shape;
using ir::Value;

namespace {

// The axis groups are (rows, slots, features, columns).
constexpr GroupMask sparse_rows = 1, sparse_columns = 8, table_axes = 4 | sparse_columns;

}  // namespace

// All that is added to one table goes into one packed sum, which joins the gradient when the function ends.
Access Lowering::packed_gradient(Value x, const Access& gradient) {
  for (const Kernel& unpacking : unpackings_) {
    if (unpacking.ports[1].access == gradient &&
        Shape{unpacking.axes[2][0], unpacking.axes[3][0]} == x.shape()) {
      return unpacking.ports[0].access;
    }
  }
  const ir::Type type{
      x.dtype(), {kernel_sizes::packed_matrix(x.size(0), x.size(1), static_cast<Index>(size_of(x.dtype())))}};
  const Access sum = new_buffer(type, program_.buffers[gradient.buffer].name + ".grad.packed");
  emit(fill_kernel(type, x.node().origin, {}, {sum}), program_.functions[phase_].body);

  KernelBuilder builder(x.shape(), max_batch_);
  builder.kernel.types = {x.dtype()};
  builder.add_port(sum, Port::reads, 0, Port::packed);
  builder.add_port(gradient, Port::adds, table_axes);
  builder.end_fixed_ports(x.node().origin);
  return unpackings_.emplace_back(builder.finish(Kernel::unpack_table, {{}, {}, {0}, {1}})).ports[0].access;
}

// The kernel's axes are (rows..., slot, feature, column).
void Lowering::lower_sparse(int index) {
  const Value x = graph_[fusion_.groups[index].anchor];
  const bool is_outer = x.is("sparse_outer");
  const Value indices = x.operand(0);
  const Value table = is_outer ? x : x.operand(1);
  Shape extents = ir::without_units({indices.shape().begin(), indices.shape().end() - 1});
  if (extents.empty()) extents = {1};
  const Index slot = std::ssize(extents);
  // Packing pays only where the batch touches most of the table several times over.
  const bool repays_packing = ir::count(extents, max_batch_) >= 4 * table.size(0);
  Shape scratch = extents;
  scratch.push_back(is_outer ? kernel_sizes::sparse_outer_scratch(indices.size(-1))
                             : kernel_sizes::sparse_product_scratch(indices.size(-1)));
  extents.insert(extents.end(), {indices.size(-1), table.size(0), table.size(1)});
  const std::vector<Axes> groups{ir::all_axes(slot), {slot}, {slot + 1}, {slot + 2}};
  const auto as_table = [&](const Access& access) {
    Shape strides(slot + 1);
    strides.insert(strides.end(), access.layout.strides.begin(), access.layout.strides.end());
    return with_strides(access, strides);
  };
  const auto row_pointer = [&](const Access& access) {
    return with_strides(access, {access.layout.strides[0]});
  };

  KernelBuilder builder(extents, max_batch_);
  builder.kernel.types = {x.dtype()};
  builder.add_port(row_pointer(dense(indices)), Port::reads, 0, Port::pointer);
  if (x.arity() > 2) builder.add_port(row_pointer(dense(x.operand(2))), Port::reads, 0, Port::pointer);
  builder.add_port(row_pointer(new_buffer({DType::i32, scratch}, name_of(x) + ".active")), Port::scratch, 0,
                   Port::pointer);

  Axes axes =
      ir::without_units({indices.shape().begin(), indices.shape().end() - 1}).empty() ? Axes{} : groups[0];
  if (table.size(1) != 1) axes.push_back(slot + 2);
  if (is_outer) {
    const Value sums = x.operand(1);
    Access gradient = without_unit_axes(sums.rank() > 2 ? dense(sums) : in_memory(sums), sums.shape());
    Shape strides(extents.size());
    for (std::size_t i = 0; i < axes.size(); ++i) strides[axes[i]] = gradient.layout.strides[i];
    builder.add_port(with_strides(gradient, strides), Port::reads, sparse_rows | sparse_columns);
    const std::optional<Destination>& wanted = destinations_[x.id()];
    const bool contiguous = wanted && wanted->access.layout.strides[1] == 1;
    const bool packs = wanted && program_.buffers[wanted->access.buffer].role == ir::Role::param_grad &&
                       wanted->access.step_strides.empty() && (repays_packing || !contiguous);
    const Access sum = settle(x, contiguous || packs).access;
    builder.add_port(packs ? packed_gradient(x, sum) : as_table(sum), Port::adds, table_axes,
                     packs ? Port::packed : Port::view);
    builder.end_fixed_ports(x.node().origin);
  } else {
    Access source = as_table(in_memory(table));
    const bool packs = source.layout.strides.back() > 1 || (!is_prepared(table) && repays_packing);
    if (packs)
      source =
          packed(table, source, extents, {{}, {}, groups[2], groups[3]}, {x.dtype()}, Kernel::pack_table);
    builder.add_port(source, Port::reads, table_axes, packs ? Port::packed : Port::view);
    if (x.rank() > 2) destinations_[x.id()].reset();  // its rows might not merge
    Body(*this, builder, index, axes, sparse_rows | sparse_columns).store_results(std::ssize(axes) - 1);
  }
  emit(builder.finish(is_outer ? Kernel::sparse_outer : Kernel::sparse_product, groups), block_of(x));
}

}  // namespace ingot::passes
