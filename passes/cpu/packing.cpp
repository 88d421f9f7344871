#include "passes/cpu/packing.hpp"

namespace ingot::passes {
namespace {

const SparseAxes table_axes{.features = {0}, .columns = {1}};

Index packed_table_size(Value table, DType sums) {
  return kernel_sizes::packed_matrix(table.size(0).fixed(), table.size(1).fixed(), element_bytes(sums));
}

}  // namespace

Matrix right_operand(const kernels::Contraction& product, Index column) {
  const auto [a, b] =
      product.a.size(column) == 1 ? std::pair(product.a, product.b) : std::pair(product.b, product.a);
  return {b, product.summed, column, {a.dtype(), b.dtype(), product.result.dtype()}};
}

std::vector<Matrix> matrices_of(const kernels::DecodingProduct& product) {
  std::vector<Matrix> matrices;
  for (const Value x : {product.codes, product.scales, product.zeros}) {
    if (x)
      matrices.push_back({x,
                          product.decoding.axes,
                          innermost_axis(product.result.shape()),
                          {DType::f32, x.dtype(), DType::f32}});
  }
  // Bytes of nibbles fill each lane with neighbouring steps, just as they would for a product of bytes.
  if (product.decoding.nibbles)
    matrices[0].types = {product.codes.dtype(), product.codes.dtype(), DType::i32};
  return matrices;
}

SortedAxes::SortedAxes(const Shape& a, const Shape& b, const Axes& summed, Index column)
    : joint(joint_shape(a, b)) {
  for (Index axis = 0, counted = 0; axis < std::ssize(joint); ++axis) {
    if (joint[axis] == 1) continue;
    const bool is_summed = contains(summed, axis);
    (axis == column ? groups.columns
     : is_summed    ? groups.depth
     : b[axis] == 1 ? groups.rows
                    : groups.stack)
        .push_back(counted);
    if (axis == column) result_column = std::ssize(of_result);
    if (!is_summed) of_result.push_back(counted);
    ++counted;
  }
}

template <class Kind>
BufferId Packer::shared(Kernel kernel, Value operand, const Shape& shape) {
  const Kind& own = *kernel.as<Kind>();
  const Access source = kernel.ports[own.operands()[0]].access;
  for (auto [earlier, end] = packings_.equal_range(source.buffer); earlier != end; ++earlier) {
    const auto& [other, others_operand] = earlier->second;
    // `backward` may read what `forward` packed, but one form of `infer` cannot count on another having run.
    const bool has_run = others_operand.node().loop == operand.node().loop &&
                         (!draft_.kernels.starts_with_prepare() ||
                          draft_.function_of(others_operand) == draft_.function_of(operand));
    if (has_run && other.template is<Kind>() && *other.template as<Kind>() == own &&
        other.ports[own.operands()[0]].access == source)
      return other.ports[own.packed].access.buffer;
  }
  const BufferId packed =
      draft_.new_buffer({operand.dtype(), shape}, draft_.buffer_of(source).name + ".packed").buffer;
  kernel.ports[own.packed].access.buffer = packed;
  packings_.emplace(source.buffer, Packing{kernel, operand});
  draft_.emit(std::move(kernel), operand);
  return packed;
}

Access Packer::matrix(Value b, const Access& source, Shape extents, const ProductAxes& axes,
                      const std::array<DType, 3>& types) {
  const Index depth = count(permuted(extents, axes.depth)).fixed();
  const Dim columns = extents[axes.columns[0]];
  Shape shape = permuted(extents, axes.stack);
  shape.push_back(
      !columns.is_fixed() ? depth * rounded_up(columns, kernel_sizes::widest_panel / element_bytes(b.dtype()))
      : is_real(b.dtype()) ? kernel_sizes::packed_matrix(depth, columns.fixed(), element_bytes(b.dtype()))
      : types == std::array{DType::u8, DType::i8, DType::i32}
          ? kernel_sizes::packed_signed_bytes(depth, columns.fixed())
          : kernel_sizes::packed_integer_matrix(depth, columns.fixed()));
  // The packing has rows only where each row of the batch has a matrix of its own.
  for (const Index axis : axes.rows) extents[axis] = extents[axis].is_fixed() ? extents[axis] : 1;
  Access result{no_buffer, {0, {is_batched(shape) ? row_size(shape) : 0}}};

  KernelBuilder builder(extents, b.node().origin, draft_);
  const PortId from = builder.add_port(source, Port::reads, ~ProductAxes::by_rows);
  const PortId to = builder.add_port(result, Port::writes, 0, Port::packed);
  const auto own = builder.shape(types, {axes.stack, {}, axes.depth, axes.columns}, ProductAxes::by_stack);
  result.buffer = shared<cpu::Pack>(builder.finish(cpu::Pack{own, from, to}), b, shape);
  return result;
}

Access Packer::matrix(const Matrix& b) {
  const Shape& shape = b.value.shape();
  const SortedAxes axes(shape, shape, b.depth, b.column);
  return matrix(b.value, without_unit_axes(placement_.in_memory(b.value), shape), axes.extents, axes.groups,
                b.types);
}

Index winograd_points(Value filters, cpu::DownAndAcross tile) {
  return Index{kernel_sizes::winograd_points(tile[0], filters.size(0).fixed())} *
         kernel_sizes::winograd_points(tile[1], filters.size(1).fixed());
}

Index packed_filters_size(Value filters, cpu::DownAndAcross tile) {
  return kernel_sizes::packed_matrix(winograd_points(filters, tile) * filters.size(2).fixed(),
                                     filters.size(3).fixed(), element_bytes(DType::f32));
}

Access Packer::filters(Value filters, cpu::DownAndAcross tile) {
  Access result{no_buffer, {0, {0}}};
  KernelBuilder builder(filters.shape(), filters.node().origin, draft_);
  const PortId from = builder.add_port(placement_.in_memory(filters), Port::reads);
  const PortId to = builder.add_port(result, Port::writes, 0, Port::packed);
  const cpu::PackFilters kind{builder.shape(all_in_f32, filter_axes, all_groups), tile, from, to};
  result.buffer =
      shared<cpu::PackFilters>(builder.finish(kind), filters, {packed_filters_size(filters, tile)});
  return result;
}

Access Packer::table(Value table, const Access& source, DType sums) {
  Access result{no_buffer, {0, {0}}};
  KernelBuilder builder(table.shape(), table.node().origin, draft_);
  const PortId from = builder.add_port(source, Port::reads);
  const PortId to = builder.add_port(result, Port::writes, 0, Port::packed);
  const cpu::PackTable kind{builder.shape(sums, table_axes), from, to};
  result.buffer = shared<cpu::PackTable>(builder.finish(kind), table, {packed_table_size(table, sums)});
  return result;
}

Access Packer::gradient(Value like, const Access& gradient) {
  for (const Kernel& kernel : unpackings_) {
    const auto& [shape, packed, table] = *kernel.as<cpu::UnpackTable>();
    if (kernel.ports[table].access == gradient && Shape{shape.features[0], shape.columns[0]} == like.shape())
      return kernel.ports[packed].access;
  }
  const Node sum{.type = {like.dtype(), {packed_table_size(like, like.dtype())}},
                 .origin = like.node().origin};
  const Access place = draft_.new_buffer(sum.type, draft_.buffer_of(gradient).name + ".grad.packed");
  placement_.fill(sum, {}, {place}, draft_.function().body);

  KernelBuilder builder(like.shape(), sum.origin, draft_);
  const PortId packed = builder.add_port(place, Port::reads, 0, Port::packed);
  const PortId table = builder.add_port(gradient, Port::adds);
  const cpu::UnpackTable kind{builder.shape(like.dtype(), table_axes), packed, table};
  return unpackings_.emplace_back(builder.finish(kind)).ports[packed].access;
}

void Packer::unpack_gradients() {
  for (Kernel& kernel : std::exchange(unpackings_, {})) draft_.function().body.push_back({std::move(kernel)});
}

}  // namespace ingot::passes
