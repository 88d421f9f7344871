// The convolutions that have kernels of their own: Winograd's with its filters' gradient, depthwise ones, and
// those of bytes.
#include "passes/cpu/body_binder.hpp"

namespace ingot::passes {
namespace {

constexpr GroupMask image_groups = ProductAxes::by_rows | ProductAxes::by_columns;

// Binds the body over the result's axes, which are the builder's first three and its last.
void bind_epilogue(const kernels::Body& body, Value result, KernelBuilder& builder, Selection& s) {
  Axes axes{0, 1, 2};
  std::erase_if(axes, [&](Index axis) { return result.size(axis) == 1; });
  axes.push_back(builder.rank() - 1);
  BodyBinder(body, s, builder, axes, image_groups).bind_stores(std::ssize(axes) - 1);
}

// A convolution's kernel without its shape, which is known only once all ports have been added.
cpu::Convolution sliding_over(Value picture, const attr::Convolution& how, KernelBuilder& builder,
                              Selection& s) {
  const auto along = [&](Index axis) {
    return cpu::Slide{picture.size(1 + axis), how.padding[axis], how.stride[axis], how.dilation[axis]};
  };
  return {{},
          {along(0), along(1)},
          builder.add_port(s.placement.with_dense_rows(picture), Port::reads, ProductAxes::by_rows)};
}

struct TileScratch {
  Dim slots;
  PortId port;
};

// Adds scratch for `copies` of each Winograd tile of the result's `pixels`, up to the Target's bound. Each
// thread of a tile loop needs scratch of its own, so each row of the batch has some.
TileScratch add_scratch(KernelBuilder& builder, Value x, const Shape& pixels, cpu::DownAndAcross tile,
                        Index copies, const Type& slot, Selection& s) {
  Index each = is_batched(pixels) ? copies : copies * pixels[0].max();
  for (const Index axis : {0, 1})
    each = std::clamp<Index>(each * ((pixels[1 + axis].max() + tile[axis] - 1) / tile[axis]), 1,
                             s.draft.target.winograd_slots);
  const Dim rows = is_batched(pixels) ? pixels[0] : 1, size = each * count(slot.shape);
  const Access scratch = s.draft.new_buffer({slot.dtype, {rows, size}}, name_of(x) + ".tiles");
  return {rows * each,
          builder.add_pointer(with_strides(scratch, {is_batched(pixels) ? size : 0}), Port::scratch)};
}

// What Winograd's two kernels share. Their axes are (picture, down, across, taps down, taps across, channel,
// filter).
struct WinogradKernel {
  WinogradKernel(Value x, Value picture, Value filters, Value result, Selection& s)
      : builder({result.size(0), result.size(1), result.size(2), filters.size(0), filters.size(1),
                 filters.size(2), filters.size(3)},
                x.node().origin, s.draft) {
    const auto& how = x.as<attr::Convolution>();
    const cpu::DownAndAcross tile{how.tile[0], how.tile[1]};
    const cpu::Convolution sliding = sliding_over(picture, how, builder, s);
    const Index slot = kernel_sizes::winograd_slot(winograd_points(filters, tile), filters.size(2).fixed(),
                                                   filters.size(3).fixed());
    const auto [slots, scratch] = add_scratch(builder, x, result.shape(), tile, 1, {DType::f32, {slot}}, s);
    tiles = {sliding, tile, slots, scratch};
  }

  cpu::WinogradTiles with_shape() {
    tiles.shape =
        builder.shape(all_in_f32, {.rows = {0, 1, 2}, .depth = {3, 4, 5}, .columns = {6}}, all_groups);
    return tiles;
  }

  KernelBuilder builder;
  cpu::WinogradTiles tiles{};
};

}  // namespace

void select(const kernels::Convolution& convolution, Selection& s) {
  const auto& [x, picture, filters, body] = convolution;
  WinogradKernel k(x, picture, filters, x, s);
  const PortId packed =
      k.builder.add_port(s.packer.filters(filters, k.tiles.tile), Port::reads, 0, Port::packed);
  bind_epilogue(body, x, k.builder, s);
  s.draft.emit(k.builder.finish(cpu::Winograd{k.with_shape(), packed}), x);
}

// The gradient is summed at the points, and taken back once, after all tiles of the batch.
void select(const kernels::ConvolutionOuter& outer, Selection& s) {
  const auto& [x, picture, gradient] = outer;
  WinogradKernel k(x, picture, x, gradient, s);
  const Access terms = s.placement.with_dense_rows(gradient);
  const Strides& at = terms.layout.strides;
  const PortId terms_port =
      k.builder.add_port(with_strides(terms, {at[0], at[1], at[2], 0, 0, 0, 1}), Port::reads, image_groups);

  const Node sum{.type = {DType::f32, {packed_filters_size(x, k.tiles.tile)}}, .origin = x.node().origin};
  const Access packed = with_strides(s.draft.new_buffer(sum.type, name_of(x) + ".packed"), {0});
  s.placement.fill(sum, {}, {with_strides(packed, {1})}, s.draft.block_of(x));
  const PortId sums = k.builder.add_port(packed, Port::adds, 0, Port::packed);
  s.draft.emit(k.builder.finish(cpu::WinogradOuter{k.with_shape(), terms_port, sums}), x);

  KernelBuilder back(x.shape(), x.node().origin, s.draft);
  const PortId from = back.add_port(packed, Port::reads, 0, Port::packed);
  const PortId to = back.add_port(s.placement.settle(x, true).access, Port::adds);
  s.draft.emit(back.finish(cpu::UnpackFilters{back.shape(all_in_f32, filter_axes, all_groups), k.tiles.tile,
                                              from, to}),
               x);
}

void select(const kernels::Depthwise& convolution, Selection& s) {
  const auto& [x, picture, filters, body] = convolution;
  KernelBuilder builder({x.size(0), x.size(1), x.size(2), filters.size(0), filters.size(1), x.size(3)},
                        nullptr, s.draft);
  cpu::Convolution sliding = sliding_over(picture, x.as<attr::Convolution>(), builder, s);
  const Access taps = s.placement.with_dense_rows(filters);
  const PortId filters_port =
      builder.add_port(with_strides(taps, {0, 0, 0, taps.layout.strides[0], taps.layout.strides[1]}),
                       Port::reads, ProductAxes::by_depth);
  bind_epilogue(body, x, builder, s);
  sliding.shape = builder.shape(all_in_f32, {.rows = {0, 1, 2}, .depth = {3, 4}, .columns = {5}}, all_groups);
  s.draft.emit(builder.finish(cpu::Depthwise{sliding, filters_port}), x);
}

bool is_byte_convolution(const Strides& left, const SortedAxes& sorted, const std::array<DType, 3>& types,
                         const Target& target) {
  const auto& [stack, rows, depth, columns] = sorted.groups;
  if (!is_byte(types[0]) || !is_byte(types[1]) || types[0] == types[1] || types[2] != DType::i32 ||
      !stack.empty() || rows.size() < 2 || rows.size() > 3 || depth.size() != 3)
    return false;
  const auto slides = [&](Index pixels, Index taps) {
    const Dim& side = sorted.extents[pixels];
    return sorted.extents[taps] == 3 && left[taps] == left[pixels] && !side.depends_on_batch() &&
           side.max() > kernel_sizes::byte_winograd_tile;
  };
  const Index channels = sorted.extents[depth[2]].fixed();
  return slides(rows.end()[-2], depth[0]) && slides(rows.back(), depth[1]) && left[depth[2]] == 1 &&
         channels % 4 == 0 && channels >= target.byte_winograd_channels;
}

Kernel finish_byte_convolution(KernelBuilder& builder, std::array<PortId, 2> operands,
                               const std::array<DType, 3>& types, const SortedAxes& sorted, Value x,
                               Selection& s) {
  ProductAxes axes = sorted.groups;
  if (axes.rows.size() == 2) axes.rows.insert(axes.rows.begin(), builder.rank() - 1);
  constexpr Index tile = kernel_sizes::byte_winograd_tile;
  const Index slot = kernel_sizes::byte_winograd_slot(sorted.extents[axes.depth[2]].fixed());
  const auto [slots, scratch] =
      add_scratch(builder, x, permuted(joined(sorted.extents, {1}), axes.rows), {tile, tile},
                  s.draft.target.threads_on_same_tiles, {DType::u8, {slot}}, s);
  return builder.finish(
      cpu::ByteConvolution{builder.shape(types, axes, all_groups), operands[0], operands[1], scratch, slots});
}

}  // namespace ingot::passes
