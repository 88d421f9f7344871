// Sparse products, their gradients and their accumulators, and whether their tables are packed.
#include "passes/cpu/body_binder.hpp"

namespace ingot::passes {
namespace {

constexpr GroupMask row_groups = SparseAxes::by_rows | SparseAxes::by_columns;
constexpr GroupMask table_groups = SparseAxes::by_features | SparseAxes::by_columns;

// What a sparse product and its gradient share. The kernel's axes are (rows..., slot, feature, column).
struct SparseKernel {
  SparseKernel(Value x, Value indices, Value values, Value table, Index scratch_per_row, Selection& s)
      : rows(without_units({indices.shape().begin(), indices.shape().end() - 1})),
        builder(followed_by({indices.size(-1), table.size(0), table.size(1)}), x.node().origin, s.draft),
        slot(builder.rank() - 3),
        repays_packing(table.size(0).fixed() <= s.draft.target.most_packed_features &&
                       count(rows).at(s.draft.program.max_batch) >=
                           s.draft.target.table_visits_to_pack * table.size(0).fixed()),
        repays_transposing(count(indices.shape()).at(s.draft.program.max_batch) *
                               s.draft.target.table_rows_for_strided_one >=
                           table.size(0).fixed()) {
    const auto add_rows = [&](const Access& access, Port::Use use) {
      return builder.add_pointer(with_strides(access, {access.layout.strides[0]}), use);
    };
    indices_port = add_rows(s.placement.dense(indices), Port::reads);
    if (values) values_port = add_rows(s.placement.dense(values), Port::reads);
    active_port =
        add_rows(s.draft.new_buffer({DType::i32, followed_by({scratch_per_row})}, name_of(x) + ".active"),
                 Port::scratch);
    row_axes = all_axes(std::ssize(rows));
    if (table.size(1) != 1) row_axes.push_back(slot + 2);
  }

  // The rows, or a single one, and then `sizes`.
  [[nodiscard]] Shape followed_by(const Shape& sizes) const {
    Shape shape = rows.empty() ? Shape{1} : rows;
    shape.insert(shape.end(), sizes.begin(), sizes.end());
    return shape;
  }

  PortId add_table(Access table, Port::Use use, bool is_packed) {
    if (!is_packed) table.layout.strides.insert(table.layout.strides.begin(), slot + 1, 0);
    return builder.add_port(table, use, table_groups, is_packed ? Port::packed : Port::view);
  }

  cpu::SparseShape shape(DType dtype) {
    return builder.shape(dtype, {all_axes(slot), {slot}, {slot + 1}, {slot + 2}});
  }

  Shape rows;
  KernelBuilder builder;
  Index slot;
  bool repays_packing;
  bool repays_transposing;  // where the table's rows are strided
  Axes row_axes;            // where the axes of the result, or of its gradient, lie among the kernel's
  PortId indices_port = no_port, values_port = no_port, active_port = no_port;
};

}  // namespace

void select(const kernels::SparseProduct& product, Selection& s) {
  const auto& [x, indices, table, values, body] = product;
  SparseKernel k(x, indices, values, table, kernel_sizes::sparse_product_scratch(indices.size(-1).fixed()),
                 s);
  const Access source = s.placement.with_fixed_strides(table);
  const bool packs = source.layout.strides.back().fixed() > 1
                         ? s.draft.is_prepared(table) || k.repays_transposing
                         : !s.draft.is_prepared(table) && k.repays_packing;
  const PortId port =
      k.add_table(packs ? s.packer.table(table, source, x.dtype()) : source, Port::reads, packs);
  // The kernel has one axis of rows, into which those of a strided or padded place might not merge.
  if (x.rank() > 2) s.destinations.make_dense(x);
  BodyBinder(body, s, k.builder, k.row_axes, row_groups).bind_stores(std::ssize(k.row_axes) - 1);
  s.draft.emit(k.builder.finish(cpu::SparseProduct{k.shape(x.dtype()), k.indices_port, k.values_port,
                                                   k.active_port, port}),
               x);
}

void select(const kernels::SparseOuter& outer, Selection& s) {
  const auto& [x, indices, rows, values] = outer;
  SparseKernel k(x, indices, values, x, kernel_sizes::sparse_outer_scratch(indices.size(-1).fixed()), s);
  const Access terms = without_unit_axes(
      rows.rank() > 2 ? s.placement.dense(rows) : s.placement.with_fixed_strides(rows), rows.shape());
  Strides strides(k.builder.rank());
  for (std::size_t i = 0; i < k.row_axes.size(); ++i) strides[k.row_axes[i]] = terms.layout.strides[i];
  const PortId rows_port = k.builder.add_port(with_strides(terms, strides), Port::reads, row_groups);

  const std::optional<Destination>& wanted = s.destinations.with_fixed_strides(x);
  const bool contiguous = wanted && wanted->access.layout.strides[1] == 1;
  const bool packs = wanted && s.draft.buffer_of(wanted->access).role == Role::param_grad &&
                     wanted->access.step_strides.empty() &&
                     (contiguous ? k.repays_packing : k.repays_transposing);
  const Access sum = s.placement.settle(x, wanted && (contiguous || packs || !k.repays_transposing)).access;
  const PortId table = k.add_table(packs ? s.packer.gradient(x, sum) : sum, Port::adds, packs);
  s.draft.emit(k.builder.finish(cpu::SparseOuter{k.shape(x.dtype()), k.indices_port, k.values_port,
                                                 k.active_port, rows_port, table}),
               x);
}

void select(const kernels::FeatureSums& sums, Selection& s) {
  const auto& [x, table, start] = sums;
  const auto in_snapshot = [&](Value y, const Access& found) {
    return s.draft.buffer_of(found).home == Home::constant ? s.placement.copy_in(y, s.draft.block_of(y))
                                                           : found;
  };
  // The table is packed just where a sparse product's would be, so that the snapshot holds it once.
  Access rows = in_snapshot(table, s.placement.in_memory(table));
  const bool packs = rows.layout.strides.back().fixed() > 1;
  if (packs) rows = s.packer.table(table, rows, x.dtype());

  KernelBuilder builder(table.shape(), table.node().origin, s.draft);
  const PortId table_port =
      builder.add_port(rows, Port::reads, all_groups, packs ? Port::packed : Port::view);
  const PortId start_port = builder.add_pointer(in_snapshot(start, s.placement.dense(start)), Port::reads);
  s.placement.settle(x, true);
  const auto shape = builder.shape(x.dtype(), {.features = {0}, .columns = {1}});
  s.draft.emit(builder.finish(cpu::SparseUpdate{shape, table_port, start_port}), x);
}

}  // namespace ingot::passes
