#include "passes/cpu/banding.hpp"

namespace ingot::passes {
namespace {

// The axes that a port has after the leading ones. The port must not be a product's right operand.
Shape trailing_axes(const Kernel& kernel, PortId port) {
  if (const auto* convolution = kernel.as<cpu::Convolution>()) return convolution->shape.columns;
  if (const auto* product = kernel.as<cpu::Product>())
    return port == product->a ? product->shape.depth : product->shape.columns;
  const auto& shape = *kernel.shape<cpu::MapShape>();
  return kernel.is<cpu::RowMap>() ? shape.reduced : Shape{shape.kept.back()};
}

bool is_indexed(const Kernel& kernel, PortId port) {
  const auto indexes = [&](const Element& x) { return x.port == port && x.indices != no_port; };
  return std::ranges::any_of(kernel.body.stores, [&](const auto& store) { return indexes(store.to); }) ||
         std::ranges::any_of(kernel.body.instructions,
                             [&](const auto& x) { return x.source() != nullptr && indexes(*x.source()); });
}

}  // namespace

Shape leading_axes(const Kernel& kernel) {
  if (const auto* product = kernel.as<cpu::Product>())
    return joined(product->shape.stack, product->shape.rows);
  if (const auto* rows = kernel.as<cpu::RowMap>()) return rows->along_rows ? rows->shape.kept : Shape{};
  const auto* map = kernel.as<cpu::Map>();
  return map == nullptr || map->in_order || map->transposes
             ? Shape{}
             : Shape(map->shape.kept.begin(), map->shape.kept.end() - 1);
}

void lead_with(Kernel& kernel, const Shape& axes) {
  if (auto* product = kernel.as<cpu::Product>()) {
    product->shape.stack = {};
    product->shape.rows = axes;
  }
  if (auto* rows = kernel.as<cpu::RowMap>()) rows->shape.kept = axes;
  if (auto* map = kernel.as<cpu::Map>()) map->shape.kept = joined(axes, {map->shape.kept.back()});
}

std::optional<Dim> reach_of(const Kernel& kernel, PortId port, const Strides& within) {
  if (is_indexed(kernel, port)) return std::nullopt;
  const Shape extents = trailing_axes(kernel, port);
  Dim reach = 1;
  for (std::size_t axis = 0; axis < within.size(); ++axis) {
    if (within[axis].min() < 0) return std::nullopt;
    reach += (extents[axis] - 1) * within[axis];
  }
  return reach;
}

bool Banding::is_large(BufferId id) const {
  const Dim bytes = program.buffers[id].type.bytes();
  return (in_tile ? bytes.at(1) : bytes.max()) > target.bytes_to_band;
}

void Banding::shrink(BufferId id, const Shape& band) const {
  Buffer& buffer = program.buffers[id];
  buffer.type.shape = in_tile ? joined(Shape{program.batch}, band) : band;
  if (!in_tile) buffer.home = Home::call;
}

Dim Banding::rows_per_thread(const Dim& work) const {
  return 1 + target.work_per_thread / (growing_bound(work) + 1);
}

int band_blocks(Program& program, const Target& target, int (*gather)(const Banding&, Block&)) {
  std::map<BufferId, int> uses;
  for (const Function& function : program.functions) {
    for_each_kernel_of(function, [&](const Kernel& kernel) {
      for (const Port& port : kernel.ports) ++uses[port.access.buffer];
    });
  }
  int loops = 0;
  for (Function& function : program.functions) {
    if (!function.takes_workspace) continue;
    loops += gather({program, target, uses, false}, function.body);
    for (Statement& statement : function.body) {
      if (statement.as<TileLoop>() != nullptr) loops += gather({program, target, uses, true}, statement.body);
    }
  }
  return loops;
}

Dim work_per_band_row(const Kernel& kernel) {
  return kernel.flops().substituted([](const Symbol& x) { return is_band(Dim(x)) ? 1 : Dim(x); });
}

}  // namespace ingot::passes
