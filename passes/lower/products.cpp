// Dense and routed products: which operand runs in vectors, and whether it is packed first.
#include "ingot/kernel_sizes.hpp"
#include "ir/build.hpp"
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

// The axis groups of a product.
constexpr GroupMask stack = 1, rows = 2, depth = 4, columns = 8;

constexpr Index full_vector = 16;

Index packed_size(Kernel::Kind kind, DType dtype, Index depth, Index columns) {
  if (kind == Kernel::pack && !ir::is_real(dtype)) return kernel_sizes::packed_integer_matrix(depth, columns);
  return kernel_sizes::packed_matrix(depth, columns, static_cast<Index>(size_of(dtype)));
}

// Where the axes of a matrix that have not size 1 lie in its kernel.
Axes places_of(const Shape& shape, Index row_axis, Index column_axis) {
  Axes axes(shape.front() == 1 ? 0 : 1, row_axis);
  if (shape.back() != 1) axes.push_back(column_axis);
  return axes;
}

}  // namespace

bool Lowering::is_prepared(Value x) const {
  return phases_.functions == Functions::prepare_and_infer && phases_.of[x.id()] < phase_;
}

// `source` has a stride for each of `extents`. Equal packings are shared, between forward and backward too.
Access Lowering::packed(Value b, const Access& source, const Shape& extents, const std::vector<Axes>& groups,
                        const std::vector<DType>& types, Kernel::Kind kind) {
  const bool is_table = kind == Kernel::pack_table;
  const bool batched = ir::is_batched(extents) && !is_table && ir::contains(groups[0], 0);
  Shape own_extents = extents;
  if (!batched && ir::is_batched(extents)) own_extents[0] = 1;

  KernelBuilder builder(own_extents, max_batch_);
  builder.kernel.types = types;
  builder.add_port(source, Port::reads, is_table ? depth | columns : stack | depth | columns);
  Shape shape = is_table ? Shape{} : ir::permuted(extents, groups[0]);
  shape.push_back(
      packed_size(kind, b.dtype(), ir::count(ir::permuted(extents, groups[2])), extents[groups[3][0]]));
  const Access unplaced{ir::no_buffer, {0, {batched ? ir::count(shape) : 0}}};
  builder.add_port(unplaced, Port::writes, 0, Port::packed);
  builder.end_fixed_ports(b.node().origin);
  Kernel kernel =
      builder.finish(kind, {groups[0], is_table ? groups[1] : Axes{}, groups[2], groups[3]}, stack);

  for (auto [earlier, end] = packings_.equal_range(source.buffer); earlier != end; ++earlier) {
    const auto& [other, result, operand] = earlier->second;
    // One form of `infer` cannot read what the other packed.
    const bool has_run =
        operand.node().loop == b.node().loop &&
        (phases_.functions != Functions::prepare_and_infer || phases_.of[operand.id()] == phases_.of[b.id()]);
    if (has_run && other.kind == kind && other.axes == kernel.axes && other.types == types &&
        other.ports[0].access == kernel.ports[0].access) {
      return result;
    }
  }
  Access result = unplaced;
  result.buffer = kernel.ports[1].access.buffer =
      new_buffer({b.dtype(), shape}, program_.buffers[source.buffer].name + ".packed").buffer;
  packings_.emplace(source.buffer, Packing{kernel, result, b});
  emit(std::move(kernel), block_of(b));
  return result;
}

// The axis that vectors run along: the result's last, unless its destination is contiguous along another good
// one.
Index Lowering::column_axis(int index) {
  const Group& group = fusion_.groups[index];
  const Value x = graph_[group.anchor];
  const Index last = ir::innermost_axis(x.shape());
  const std::optional<Destination>& wanted = destinations_[x.id()];
  if (!wanted || group.nodes.size() > 1 || (wanted->optional && accumulates(x))) return last;

  const auto is_contiguous = [&](Index axis) {
    return in_memory(x.operand(x.operand(0).size(axis) == 1 ? 1 : 0)).layout.strides[axis] == 1;
  };
  for (Index axis = 0; axis < last; ++axis) {
    const bool of_one_operand = x.operand(0).size(axis) == 1 || x.operand(1).size(axis) == 1;
    if (wanted->access.layout.strides[axis] == 1 && of_one_operand &&
        x.size(axis) >= std::min(full_vector, x.size(last)) &&
        (is_contiguous(axis) || !is_contiguous(last))) {
      return axis;
    }
  }
  return last;
}

void Lowering::lower_contract(int index) {
  const Value x = graph_[fusion_.groups[index].anchor];
  const Index column = column_axis(index);
  const bool swapped = x.operand(0).size(column) != 1;
  const Value a = x.operand(swapped ? 1 : 0);
  const Value b = x.operand(swapped ? 0 : 1);
  const Shape joint = ir::joint_shape(a.shape(), b.shape());
  const Shape extents = ir::without_units(joint);

  std::vector<Axes> groups(4);
  Axes result_axes;
  Index result_column = 0;
  for (Index axis = 0, counted = 0; axis < std::ssize(joint); ++axis) {
    if (joint[axis] == 1) continue;
    const bool summed = ir::contains(x.axes(), axis);
    groups[axis == column ? 3 : summed ? 2 : b.size(axis) == 1 ? 1 : 0].push_back(counted);
    if (axis == column) result_column = std::ssize(result_axes);
    if (!summed) result_axes.push_back(counted);
    ++counted;
  }
  const auto size_at_most = [&](const Axes& axes) {
    return ir::count(ir::permuted(extents, axes), max_batch_);
  };
  const bool sums_batch = accumulates(x);

  // Packing pays once a panel is read by many rows, and is free where `prepare` does it.
  Access right = in_memory(b);
  const bool contiguous = right.layout.strides[column] == 1;
  const bool reread = !b.is_batched() && size_at_most(groups[1]) >= 128 && joint[column] > 4 * full_vector;
  const bool packs = !sums_batch && (!contiguous || is_prepared(b) || reread || !ir::is_real(b.dtype()));
  if (!packs && !contiguous) right = copy_with_last(b, column);
  right = without_unit_axes(right, joint);
  const std::vector types{a.dtype(), b.dtype(), x.dtype()};
  if (packs) right = packed(b, right, extents, groups, types, Kernel::pack);

  KernelBuilder builder(extents, max_batch_);
  builder.kernel.types = types;
  builder.add_port(without_unit_axes(in_memory(a), joint), Port::reads, stack | rows | depth);
  builder.add_port(right, Port::reads, stack | depth | columns, packs ? Port::packed : Port::view);
  Body(*this, builder, index, result_axes, stack | rows | columns).store_results(result_column);
  Kernel kernel = builder.finish(Kernel::product, groups, stack);

  // A large gradient is cheaper as one product after the tiles than added to by each of them and each thread.
  const Index operands = ir::count(a.shape(), max_batch_) + ir::count(b.shape(), max_batch_);
  if (sums_batch && ir::count(x.shape()) >= 32 * 1024 && operands <= 8 * ir::count(x.shape()))
    kernel.tileable = false;
  emit(std::move(kernel), block_of(x));
}

// A copy of x in which `axis` is contiguous.
Access Lowering::copy_with_last(Value x, Index axis) {
  Axes order = ir::all_axes(x.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  Access copy = new_buffer({x.dtype(), ir::permuted(x.shape(), order)}, name_of(x));
  copy.layout.strides = ir::permuted(copy.layout.strides, ir::inverse(order));
  deliver(x, {copy}, block_of(x));
  return copy;
}

Access Lowering::dense(Value x) {
  const Access found = in_memory(x);
  return found.layout.is_dense(x.shape()) ? found : copy_in(x, block_of(x));
}

// The kernel's axes are (row, bucket, depth, column).
void Lowering::lower_routed(int index) {
  const Value x = graph_[fusion_.groups[index].anchor];
  const bool is_outer = x.is("routed_outer");
  const std::optional<Destination>& wanted = destinations_[x.id()];
  const bool swapped = is_outer && wanted && !wanted->optional && wanted->access.layout.strides[1] == 1;
  const Value route = x.operand(0);
  const Value a = x.operand(swapped ? 2 : 1);
  const Value b = x.operand(swapped ? 1 : 2);
  const Shape extents{route.size(0), is_outer ? x.size(0) : b.size(0), a.size(1), b.size(-1)};
  const std::vector<Axes> groups{{1}, {0}, {2}, {3}};

  KernelBuilder builder(extents, max_batch_);
  builder.kernel.types = {a.dtype(), b.dtype(), x.dtype()};
  builder.add_port(dense(route), Port::reads, 0, Port::pointer);
  builder.add_port(new_buffer(route.type(), name_of(x) + ".order"), Port::scratch, 0, Port::pointer);
  const Access left = in_memory(a);
  builder.add_port(with_strides(left, {left.layout.strides[0], 0, left.layout.strides[1]}), Port::reads,
                   rows | depth);

  if (is_outer) {
    const Access right = in_memory(b).layout.strides[1] == 1 ? access(b) : dense(b);
    builder.add_port(with_strides(right, {right.layout.strides[0], 0, 0, 1}), Port::reads, rows | columns);
    const Access out = settle(x, swapped || (wanted && wanted->access.layout.strides[2] == 1)).access;
    const Shape& strides = out.layout.strides;
    builder.add_port(with_strides(out, {0, strides[0], strides[swapped ? 2 : 1], 1}), Port::adds,
                     stack | depth | columns);
    builder.end_fixed_ports(x.node().origin);
  } else {
    const Access matrices = in_memory(b);
    const Shape& strides = matrices.layout.strides;
    const Access source = with_strides(matrices, {0, strides[0], strides[1], strides[2]});
    builder.add_port(packed(b, source, extents, groups, builder.kernel.types, Kernel::pack), Port::reads, 0,
                     Port::packed);
    const Axes axes = places_of(x.shape(), 0, 3);
    Body(*this, builder, index, axes, rows | columns).store_results(std::ssize(axes) - 1);
  }
  emit(builder.finish(is_outer ? Kernel::routed_outer : Kernel::routed_product, groups, all_groups),
       block_of(x));
}

}  // namespace ingot::passes
