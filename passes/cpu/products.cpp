// Dense, decoding and routed products: which operand runs in vectors, and whether it is packed first.
#include "passes/cpu/body_binder.hpp"
#include "passes/graph/ranges.hpp"

namespace ingot::passes {
namespace {

constexpr GroupMask left_groups = ProductAxes::by_stack | ProductAxes::by_rows | ProductAxes::by_depth;
constexpr GroupMask right_groups = ProductAxes::by_stack | ProductAxes::by_depth | ProductAxes::by_columns;
constexpr GroupMask result_groups = ProductAxes::by_stack | ProductAxes::by_rows | ProductAxes::by_columns;

// A routed kernel's axes are (row, matrix, depth, column). Only the matrices have a stride for the second.
const ProductAxes routed_axes{.stack = {1}, .rows = {0}, .depth = {2}, .columns = {3}};
constexpr GroupMask unrouted = ~ProductAxes::by_stack;

// The axis that vectors run along: the result's last, or a long one along which its destination is dense.
Index column_axis(const kernels::Contraction& product, Selection& s) {
  const Value x = product.result;
  const Index last = innermost_axis(x.shape());
  const std::optional<Destination>& wanted = s.destinations.of(x);
  const bool has_epilogue = product.body.instructions.size() > 1;
  if (!wanted || has_epilogue || (wanted->optional && kernels::accumulates(x))) return last;

  // `prepare` can pack a matrix either way at no cost.
  const auto is_contiguous = [&](Index axis) {
    const Value operand = product.a.size(axis) == 1 ? product.b : product.a;
    return s.draft.is_prepared(operand) || s.placement.in_memory(operand).layout.strides[axis] == 1;
  };
  for (Index axis = 0; axis < last; ++axis) {
    const bool of_one_operand = product.a.size(axis) == 1 || product.b.size(axis) == 1;
    const bool fills_lanes =
        x.size(axis).is_fixed() && x.size(axis).fixed() >= std::min(s.draft.target.lanes, x.size(last).max());
    if (wanted->access.layout.strides[axis] == 1 && of_one_operand && fills_lanes &&
        (is_contiguous(axis) || !is_contiguous(last)))
      return axis;
  }
  return last;
}

// The shape, with what ranges prove about a product of integers.
cpu::ProductShape with_ranges(cpu::ProductShape shape, Value a, Value b) {
  shape.pairs_fit = is_byte(a.dtype()) && is_byte(b.dtype()) &&
                    (range_of(a) * range_of(b) * Range{2, 2}).is_within(range_of(DType::i16));
  shape.is_rectified = is_integer(a.dtype()) && range_of(a).low == 0 && is_clamped(a);
  return shape;
}

struct RoutedStart {
  PortId route, order, a;
};

// The ports that both routed kernels start with.
RoutedStart add_route(KernelBuilder& builder, Value result, Value route, Value a, Selection& s) {
  const PortId routes = builder.add_pointer(s.placement.dense(route), Port::reads);
  const PortId order =
      builder.add_pointer(s.draft.new_buffer(route.type(), name_of(result) + ".order"), Port::scratch);
  const Access left = s.placement.with_fixed_strides(a);
  const Strides& strides = left.layout.strides;
  return {
      routes, order,
      builder.add_port(with_strides(left, {strides[0], 0, strides[1]}), Port::reads, left_groups & unrouted)};
}

}  // namespace

void select(const kernels::Contraction& product, Selection& s) {
  const Target& target = s.draft.target;
  const Index max_batch = s.draft.program.max_batch;
  const Value x = product.result;
  const Index column = column_axis(product, s);
  const auto [b, summed, b_column, types] = right_operand(product, column);
  const Value a = product.a.size(column) == 1 ? product.a : product.b;
  const SortedAxes sorted(a.shape(), b.shape(), summed, column);
  const auto& [joint, extents, axes, result_axes, result_column] = sorted;

  // Packing pays once a panel is read by many rows, and is free where `prepare` does it.
  Access right = s.placement.in_memory(b);
  const bool sums_batch = kernels::accumulates(x);
  const bool contiguous = right.layout.strides[column] == 1;
  const bool reread = b.is_fixed() &&
                      count(permuted(extents, axes.rows)).at(max_batch) >= target.rows_to_pack &&
                      joint[column].max() > target.columns_to_pack;
  // The kernel reads whole panels of columns that vary, so those must be packed or padded.
  const bool columns_vary = !joint[column].is_fixed();
  const bool can_pack = is_fixed(permuted(extents, axes.depth)) && (is_real(b.dtype()) || !columns_vary);
  const bool packs =
      can_pack && (!contiguous || s.draft.is_prepared(b) || reread || !is_real(b.dtype()) || columns_vary);
  if (!packs && (!contiguous || columns_vary))
    right = s.placement.copy_with_last(
        b, column, columns_vary ? kernel_sizes::widest_panel / element_bytes(x.dtype()) : 1);
  right = without_unit_axes(right, joint);
  if (packs) right = s.packer.matrix(b, right, extents, axes, types);

  const Access left = without_unit_axes(s.placement.in_memory(a), joint);
  const bool convolves_bytes =
      packs && !sums_batch && is_byte_convolution(left.layout.strides, sorted, types, target);
  KernelBuilder builder(convolves_bytes ? joined(extents, {1}) : extents, nullptr, s.draft);
  const PortId left_port = builder.add_port(left, Port::reads, left_groups);
  const PortId right_port =
      builder.add_port(right, Port::reads, right_groups, packs ? Port::packed : Port::view);
  BodyBinder(product.body, s, builder, result_axes, result_groups).bind_stores(result_column);
  if (convolves_bytes)
    return s.draft.emit(finish_byte_convolution(builder, {left_port, right_port}, types, sorted, x, s), x);
  Kernel kernel = builder.finish(cpu::Product{
      with_ranges(builder.shape(types, axes, ProductAxes::by_stack), a, b), left_port, right_port});

  // A large gradient is cheaper as one product after the tiles than added to by each of them and each thread.
  const Index elements = count(x.shape()).at(1);
  const Index operands = count(a.shape()).at(max_batch) + count(b.shape()).at(max_batch);
  if (sums_batch && elements >= target.large_gradient &&
      operands <= target.large_gradient_operands * elements)
    kernel.tileable = false;
  if (!sums_batch && contains(axes.depth, 0)) kernel.tileable = false;
  s.draft.emit(std::move(kernel), x);
}

void select(const kernels::DecodingProduct& product, Selection& s) {
  const auto& [x, a, codes, scales, zeros, decoding, body] = product;
  const Index depth = decoding.axes.back();
  const SortedAxes axes(a.shape(), with_size(codes.shape(), depth, a.size(depth)), decoding.axes,
                        innermost_axis(x.shape()));
  KernelBuilder builder(axes.extents, nullptr, s.draft);
  const PortId left =
      builder.add_port(without_unit_axes(s.placement.in_memory(a), axes.joint), Port::reads, left_groups);
  cpu::Ports packed;
  for (const Matrix& matrix : matrices_of(product))
    packed.push_back(builder.add_port(s.packer.matrix(matrix), Port::reads, 0, Port::packed));
  BodyBinder(body, s, builder, axes.of_result, result_groups).bind_stores(axes.result_column);
  const auto shape = builder.shape({a.dtype(), codes.dtype(), x.dtype()}, axes.groups, ProductAxes::by_stack);
  s.draft.emit(
      builder.finish(cpu::DecodingProduct{
          shape, left, packed[0], {packed.begin() + 1, packed.end()}, decoding.group, decoding.nibbles}),
      x);
}

void select(const kernels::RoutedProduct& product, Selection& s) {
  const auto& [x, route, a, b, body] = product;
  const Shape extents{route.size(0), b.size(0), a.size(1), b.size(2)};
  const std::array types{a.dtype(), b.dtype(), x.dtype()};
  KernelBuilder builder(extents, nullptr, s.draft);
  const RoutedStart ports = add_route(builder, x, route, a, s);

  Access matrices = s.placement.in_memory(b);
  matrices.layout.strides.insert(matrices.layout.strides.begin(), 0);
  const PortId packed = builder.add_port(s.packer.matrix(b, matrices, extents, routed_axes, types),
                                         Port::reads, 0, Port::packed);
  Axes result_axes = x.size(0) == 1 ? Axes{} : routed_axes.rows;
  if (x.size(1) != 1) result_axes.push_back(routed_axes.columns[0]);
  BodyBinder(body, s, builder, result_axes, result_groups & unrouted)
      .bind_stores(std::ssize(result_axes) - 1);
  const auto shape = with_ranges(builder.shape(types, routed_axes, all_groups), a, b);
  s.draft.emit(builder.finish(cpu::RoutedProduct{shape, ports.route, ports.order, ports.a, packed}), x);
}

void select(const kernels::RoutedOuter& outer, Selection& s) {
  const Value x = outer.result;
  // Vectors run along the operand whose axis is contiguous in the destination.
  const std::optional<Destination>& wanted = s.destinations.with_fixed_strides(x);
  const bool swapped = wanted && !wanted->optional && wanted->access.layout.strides[1] == 1;
  const auto [a, b] = swapped ? std::pair(outer.right, outer.left) : std::pair(outer.left, outer.right);
  KernelBuilder builder({outer.route.size(0), x.size(0), a.size(1), b.size(1)}, x.node().origin, s.draft);
  const RoutedStart ports = add_route(builder, x, outer.route, a, s);

  const Access right =
      s.placement.in_memory(b).layout.strides[1] == 1 && is_fixed(s.placement.access(b).layout.strides)
          ? s.placement.access(b)
          : s.placement.dense(b);
  const PortId columns = builder.add_port(with_strides(right, {right.layout.strides[0], 0, 0, 1}),
                                          Port::reads, result_groups & unrouted);
  const Access place =
      s.placement.settle(x, swapped || (wanted && wanted->access.layout.strides[2] == 1)).access;
  const Strides& strides = place.layout.strides;
  const PortId sums = builder.add_port(with_strides(place, {0, strides[0], strides[swapped ? 2 : 1], 1}),
                                       Port::adds, right_groups);
  const auto shape = builder.shape({a.dtype(), b.dtype(), x.dtype()}, routed_axes, all_groups);
  s.draft.emit(builder.finish(cpu::RoutedOuter{shape, ports.route, ports.order, ports.a, columns, sums}), x);
}

}  // namespace ingot::passes
