// The convolutions that have kernels of their own: Winograd's with its filters' gradient, and depthwise ones.
#include "passes/cpu/selection.hpp"

namespace ingot::passes {
namespace {

constexpr GroupMask image_groups = ProductAxes::by_rows | ProductAxes::by_columns;

Access with_dense_channels(Value x, Selection& s) {
  const Access found = s.placement.in_memory(x);
  return found.layout.strides[3] == 1 ? found : s.placement.dense(x);
}

// The builder's first three axes are the result's, and so is its last.
void bind_epilogue(const kernels::Body& body, Value result, KernelBuilder& builder, Selection& s) {
  Axes axes{0, 1, 2};
  std::erase_if(axes, [&](Index axis) { return result.size(axis) == 1; });
  axes.push_back(builder.rank() - 1);
  BodyBinder(body, s, builder, axes, image_groups).bind_stores(std::ssize(axes) - 1);
}

// What Winograd's two kernels share. Their axes are (picture, down, across, taps down, taps across, channel,
// filter).
struct WinogradKernel {
  WinogradKernel(Value x, Value picture, Value filters, Value result, Selection& s)
      : builder({result.size(0), result.size(1), result.size(2), filters.size(0), filters.size(1),
                 filters.size(2), filters.size(3)},
                x.node().origin, s.draft) {
    const auto& [padding, stride, tile] = x.as<attr::Convolution>();
    Index points = 1;
    Index tiles = result.is_batched() ? 1 : result.size(0).max();
    for (const Index axis : {0, 1}) {
      plan.tile[axis] = tile[axis];
      plan.zeros_before[axis] = padding[axis];
      plan.zeros_after[axis] =
          (result.size(1 + axis) + filters.size(axis) - 1 - padding[axis] - picture.size(1 + axis)).fixed();
      points *= kernel_sizes::winograd_points(tile[axis]);
      tiles = std::clamp<Index>(tiles * ((result.size(1 + axis).max() + tile[axis] - 1) / tile[axis]), 1,
                                s.draft.target.winograd_slots);
    }
    const Access pixels = with_dense_channels(picture, s);
    const Strides& at = pixels.layout.strides;
    picture_port = builder.add_port(with_strides(pixels, {at[0], at[1], at[2], at[1], at[2], 1}), Port::reads,
                                    ProductAxes::by_rows | ProductAxes::by_depth);

    // Each thread of a tile loop needs scratch of its own, so each row of the batch has some.
    const Dim rows = result.is_batched() ? result.size(0) : 1;
    plan.slots = rows * tiles;
    const Index slot = kernel_sizes::winograd_slot(points, filters.size(2).fixed(), filters.size(3).fixed());
    const Access scratch = s.draft.new_buffer({DType::f32, {rows, tiles * slot}}, name_of(x) + ".tiles");
    scratch_port =
        builder.add_pointer(with_strides(scratch, {result.is_batched() ? tiles * slot : 0}), Port::scratch);
  }

  cpu::ProductShape shape() {
    return builder.shape(all_in_f32, {.rows = {0, 1, 2}, .depth = {3, 4, 5}, .columns = {6}}, all_groups);
  }

  KernelBuilder builder;
  cpu::WinogradPlan plan;
  PortId picture_port = no_port, scratch_port = no_port;
};

}  // namespace

void select(const kernels::Convolution& convolution, Selection& s) {
  const auto& [x, picture, filters, body] = convolution;
  WinogradKernel k(x, picture, filters, x, s);
  const PortId packed =
      k.builder.add_port(s.packer.filters(filters, k.plan.tile), Port::reads, 0, Port::packed);
  bind_epilogue(body, x, k.builder, s);
  s.draft.emit(k.builder.finish(cpu::Winograd{k.shape(), k.plan, k.picture_port, packed, k.scratch_port}), x);
}

// The gradient is summed at the points, and taken back once, after all tiles of the batch.
void select(const kernels::ConvolutionOuter& outer, Selection& s) {
  const auto& [x, picture, gradient] = outer;
  WinogradKernel k(x, picture, x, gradient, s);
  const Access terms = with_dense_channels(gradient, s);
  const Strides& at = terms.layout.strides;
  const PortId terms_port =
      k.builder.add_port(with_strides(terms, {at[0], at[1], at[2], 0, 0, 0, 1}), Port::reads, image_groups);

  const Node sum{.type = {DType::f32, {packed_filters_size(x, k.plan.tile)}}, .origin = x.node().origin};
  const Access packed = with_strides(s.draft.new_buffer(sum.type, name_of(x) + ".packed"), {0});
  s.placement.fill(sum, {}, {with_strides(packed, {1})}, s.draft.block_of(x));
  const PortId sums = k.builder.add_port(packed, Port::adds, 0, Port::packed);
  s.draft.emit(k.builder.finish(
                   cpu::WinogradOuter{k.shape(), k.plan, k.picture_port, terms_port, sums, k.scratch_port}),
               x);

  KernelBuilder back(x.shape(), x.node().origin, s.draft);
  const PortId from = back.add_port(packed, Port::reads, 0, Port::packed);
  const PortId to = back.add_port(s.placement.settle(x, true).access, Port::adds);
  s.draft.emit(
      back.finish(cpu::UnpackFilters{back.shape(all_in_f32, filter_axes, all_groups), k.plan.tile, from, to}),
      x);
}

void select(const kernels::Depthwise& convolution, Selection& s) {
  const auto& [x, picture, filters, body] = convolution;
  const auto& [padding, stride, tile] = x.as<attr::Convolution>();
  KernelBuilder builder({x.size(0), x.size(1), x.size(2), filters.size(0), filters.size(1), x.size(3)},
                        nullptr, s.draft);
  const Access pixels = with_dense_channels(picture, s);
  const Strides& at = pixels.layout.strides;
  const PortId picture_port =
      builder.add_port(with_strides(pixels, {at[0], at[1], at[2]}), Port::reads, ProductAxes::by_rows);
  const Access taps = with_dense_channels(filters, s);
  const PortId filters_port =
      builder.add_port(with_strides(taps, {0, 0, 0, taps.layout.strides[0], taps.layout.strides[1]}),
                       Port::reads, ProductAxes::by_depth);
  bind_epilogue(body, x, builder, s);
  const auto shape =
      builder.shape(all_in_f32, {.rows = {0, 1, 2}, .depth = {3, 4}, .columns = {5}}, all_groups);
  s.draft.emit(builder.finish(cpu::Depthwise{shape,
                                             {stride[0], stride[1]},
                                             {padding[0], padding[1]},
                                             {picture.size(1), picture.size(2)},
                                             picture_port,
                                             filters_port}),
               x);
}

}  // namespace ingot::passes
