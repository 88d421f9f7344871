#include "passes/cpu/tied_tables.hpp"

#include "ir/ops/op.hpp"

namespace ingot::passes {

TiedTables::TiedTables(Draft& draft, Placement& placement, Packer& packer)
    : draft_(draft), placement_(placement), packer_(packer) {
  if (!draft.kernels.starts_with_prepare()) return;
  for (const auto& steps : std::span(draft.kernels.steps).subspan(1)) find_matrices(steps);
}

void TiedTables::find_matrices(const std::vector<kernels::Step>& steps) {
  for (const kernels::Step& step : steps) {
    std::vector<Matrix> found;
    if (const auto* loop = std::get_if<kernels::Loop>(&step.kind)) find_matrices(loop->steps);
    if (const auto* product = std::get_if<kernels::DecodingProduct>(&step.kind))
      found = matrices_of(*product);
    if (const auto* product = std::get_if<kernels::Contraction>(&step.kind))
      found = {right_operand(*product, innermost_axis(product->result.shape()))};
    for (const Matrix& matrix : found) matrices_.emplace(without_views(matrix.value).id(), matrix);
  }
}

std::optional<Access> TiedTables::pick(const kernels::Element& gather) {
  if (!draft_.is_prepared(gather.tensor) || draft_.is_prepared(gather.indices)) return std::nullopt;
  // Several kernels may compute one gather again.
  std::optional<Access>& rows =
      picked_[{gather.tensor.id(), gather.indices.id(), gather.axis, draft_.present_function}];
  for (auto [tied, end] = matrices_.equal_range(without_views(gather.tensor).id()); !rows && tied != end;
       ++tied)
    rows = pick_from(tied->second, gather);
  return rows;
}

std::optional<Access> TiedTables::pick_from(const Matrix& matrix, const kernels::Element& gather) {
  const auto& [table, indices, axis] = gather;
  const Value b = matrix.value;
  const Index along_row = innermost_axis(with_size(table.shape(), axis, 1));
  if (matrix.depth.size() != 1 || along_row < 0 || !draft_.is_prepared(b) ||
      without_units(b.shape()).size() != 2 || without_units(table.shape()).size() != 2)
    return std::nullopt;

  // The table's rows must be just the matrix's columns, and be picked whole.
  const Access from = placement_.in_memory(table);
  const Access source = placement_.in_memory(b);
  const Access picks = placement_.in_memory(indices);
  const Axes in_table{axis, along_row};
  const Axes in_matrix{matrix.column, matrix.depth[0]};
  if (from.buffer != source.buffer || from.layout.offset != source.layout.offset ||
      permuted(from.layout.strides, in_table) != permuted(source.layout.strides, in_matrix) ||
      permuted(table.shape(), in_table) != permuted(b.shape(), in_matrix) ||
      picks.layout.strides[along_row] != 0)
    return std::nullopt;

  Access rows = draft_.new_buffer({table.dtype(), indices.shape()}, name_of(table) + ".rows");
  Shape extents = indices.shape();
  ProductAxes axes{.depth = {along_row}, .columns = {indices.rank()}};
  for (Index own = 0; own < indices.rank(); ++own) {
    if (own != along_row && extents[own] != 1) axes.rows.push_back(own);
  }
  extents.push_back(table.size(axis));
  KernelBuilder builder(extents, indices.node().origin, draft_);
  const PortId index_port = builder.add_port(picks, Port::reads, ProductAxes::by_rows);
  const PortId packed = builder.add_port(packer_.matrix(matrix), Port::reads, 0, Port::packed);
  const PortId result = builder.add_port(rows, Port::writes, ProductAxes::by_rows | ProductAxes::by_depth);
  const cpu::ProductShape shape = builder.shape(matrix.types, axes, 0);
  draft_.emit(builder.finish(cpu::UnpackColumns{shape, index_port, packed, result}), indices);
  return rows;
}

}  // namespace ingot::passes
