#include "passes/cpu/kernel_builder.hpp"

#include <cmath>

#include "passes/cpu/registers.hpp"

namespace ingot::passes {

Access without_unit_axes(Access access, const Shape& shape) {
  Strides strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) strides.push_back(access.layout.strides[axis]);
  }
  return with_strides(std::move(access), strides);
}

Access with_strides(Access access, Strides strides) {
  access.layout.strides = std::move(strides);
  return access;
}

Dim take_stride(Access& access, Index axis) { return std::exchange(access.layout.strides[axis], 0); }

PortId KernelBuilder::add_port(Access access, Port::Use use, GroupMask groups, Port::Kind kind) {
  access.layout.strides.resize(extents_.size());
  const Dim row_stride = has_rows_ ? access.layout.strides[0] : 0;
  ports_.push_back({std::move(access), kind, use, row_stride});
  masks_.push_back(kind == Port::view ? groups : 0);
  return static_cast<PortId>(ports_.size()) - 1;
}

PortId KernelBuilder::add_read(Access access, GroupMask groups) {
  const auto equal = std::ranges::find_if(reads_, [&](PortId port) { return ports_[port].access == access; });
  return equal != reads_.end() ? *equal
                               : reads_.emplace_back(add_port(std::move(access), Port::reads, groups));
}

// Merges neighbouring axes that every port of the group walks evenly. The inner axis of a merged pair stands
// for both from then on.
Axes KernelBuilder::merged(const Axes& axes, GroupMask group) {
  Axes result;
  for (const Index axis : axes) {
    const Dim extent = extents_[axis];
    bool merges = !result.empty() && extent != 0 && !(has_rows_ && extent.depends_on_batch());
    for (std::size_t port = 0; merges && port < ports_.size(); ++port)
      merges = (masks_[port] & group) == 0 || stride(port, result.back()) == stride(port, axis) * extent;
    if (merges) {
      extents_[axis] = extents_[result.back()] * extent;
      result.pop_back();
    }
    result.push_back(axis);
  }
  return result;
}

Index KernelBuilder::add_unit_axis() {
  extents_.push_back(1);
  for (Port& port : ports_) port.access.layout.strides.push_back(port.use == Port::reads ? 0 : 1);
  return rank() - 1;
}

// Estimates the instructions for each element, if vectors run along `axis`.
double KernelBuilder::cost_of_vectors_along(Index axis, bool is_reduced) const {
  const Target& target = draft_.target;
  const auto extent = static_cast<double>(extents_[axis].at(draft_.program.max_batch));
  const double vectors = std::ceil(extent / static_cast<double>(target.lanes));
  const double lane_by_lane = target.strided_lane_cost * extent;
  double cost = is_reduced ? target.across_lanes_cost : 0;
  for (const auto& x : body.instructions) cost += vectors * (is_costly(x) ? target.costly_op_cost : 1);
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (stride(port, axis) != 0 && stride(port, axis) != 1) cost += lane_by_lane;
  }
  const auto indices_vary = [&](const Element& x) {
    return x.indices != no_port && stride(x.indices, axis) != 0;
  };
  for (const auto& x : body.instructions) {
    if (x.source() != nullptr && indices_vary(*x.source())) cost += lane_by_lane;
  }
  for (const auto& [value, to] : body.stores) {
    if (indices_vary(to)) {
      cost += lane_by_lane;
    } else if (to.indices != no_port && stride(to.port, axis) == 0) {
      return HUGE_VAL;  // all lanes would scatter to one place
    }
  }
  return cost / extent;
}

// The axes in the order that a transposing copy has them, if the kernel is one.
std::optional<Axes> KernelBuilder::transposing_order(Axes axes) const {
  const Element* source = body.instructions.size() == 1 ? body.instructions[0].source() : nullptr;
  if (source == nullptr || ports_.size() != 2 || ports_[body.stores[0].to.port].use != Port::writes ||
      element_bytes(body.instructions[0].dtype) < 4 ||
      !has_memory(draft_.buffer_of(ports_[source->port].access).home))
    return std::nullopt;
  for (const PortId port : {source->port, body.stores[0].to.port}) {
    const auto dense = std::ranges::find_if(axes, [&](Index axis) { return stride(port, axis) == 1; });
    if (dense == axes.end() || extents_[*dense].max() < draft_.target.transposed_side) return std::nullopt;
    std::rotate(dense, dense + 1, axes.end());
  }
  const Dim& along_lanes = stride(source->port, axes.back());
  return along_lanes != 0 && along_lanes != 1 ? std::optional(axes) : std::nullopt;
}

Kernel KernelBuilder::finish_map(const Axes& reduced, bool in_order) {
  Axes kept = all_axes(rank());
  std::erase_if(kept, [&](Index axis) { return contains(reduced, axis); });
  if (!in_order)
    std::ranges::stable_sort(kept, std::greater{}, [&](Index axis) {
      return std::abs(stride(body.stores[0].to.port, axis).at({}));
    });
  std::vector<Axes> groups{merged(kept, all_groups), merged(reduced, all_groups)};

  if (const std::optional<Axes> order =
          in_order || !reduced.empty() ? std::nullopt : transposing_order(groups[0]))
    return finish(cpu::Map{.shape = map_shape(body, grouped({*order}, all_groups)[0], {}, draft_.target),
                           .transposes = true});

  // The axis that vectors run along goes last in its group.
  bool along_rows = false;
  Index best_axis = -1;
  double least = HUGE_VAL;
  for (const bool is_reduced : {false, true}) {
    for (const Index axis : groups[is_reduced ? 1 : 0]) {
      const double cost = cost_of_vectors_along(axis, is_reduced);
      if (cost <= least && cost != HUGE_VAL)
        std::tie(least, along_rows, best_axis) = std::tuple(cost, is_reduced, axis);
    }
  }
  if (best_axis < 0) best_axis = add_unit_axis();
  Axes& vectors = groups[along_rows ? 1 : 0];
  std::erase(vectors, best_axis);
  vectors.push_back(best_axis);

  const std::vector<Shape> extents = grouped(groups, all_groups);
  const cpu::MapShape shape = map_shape(body, extents[0], extents[1], draft_.target);
  if (reduced.empty()) return finish(cpu::Map{shape, in_order});
  cpu::RowMap rows{shape, along_rows};
  plan_sweeps(rows, body, draft_.target);
  return finish(rows);
}

cpu::ProductShape KernelBuilder::shape(const std::array<DType, 3>& types, const ProductAxes& axes,
                                       GroupMask unmerged) {
  const std::vector<Shape> extents = grouped({axes.stack, axes.rows, axes.depth, axes.columns}, unmerged);
  return {types[0], types[1], types[2], extents[0], extents[1], extents[2], extents[3]};
}

cpu::SparseShape KernelBuilder::shape(DType sums, const SparseAxes& axes) {
  const std::vector<Shape> extents = grouped({axes.rows, axes.slots, axes.features, axes.columns}, 0);
  return {sums, extents[0], extents[1], extents[2], extents[3]};
}

cpu::AttentionShape KernelBuilder::shape(DType element, const AttentionAxes& axes, const Dim& width,
                                         const Dim& value_width) {
  const std::vector<Shape> extents = grouped({axes.stack, axes.queries, axes.keys}, all_groups);
  return {element, extents[0], extents[1][0], extents[2][0], width, value_width};
}

Shape KernelBuilder::stack_before(Index last_axes) {
  const Axes all = all_axes(rank());
  constexpr GroupMask second = 2;
  return grouped({{all.begin(), all.end() - last_axes}, {all.end() - last_axes, all.end()}}, second)[0];
}

// Gives each group's extents, and leaves each port with the strides of its own groups, in their order.
std::vector<Shape> KernelBuilder::grouped(const std::vector<Axes>& groups, GroupMask unmerged) {
  std::vector<Shape> extents;
  std::vector<Strides> strides(ports_.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const GroupMask bit = 1U << group;
    const Axes axes = (unmerged & bit) != 0 ? groups[group] : merged(groups[group], bit);
    extents.push_back(permuted(extents_, axes));
    for (std::size_t port = 0; port < strides.size(); ++port) {
      if ((masks_[port] & bit) == 0) continue;
      for (const Index axis : axes) strides[port].push_back(stride(port, axis));
    }
  }
  for (std::size_t port = 0; port < strides.size(); ++port)
    ports_[port].access.layout.strides = strides[port];
  return extents;
}

Kernel KernelBuilder::finish(decltype(Kernel::kind) kind) {
  const bool tileable =
      has_rows_ && std::ranges::all_of(ports_, [&](const Port& port) { return keeps_to_its_row(port); });
  return {std::move(kind), std::move(ports_), std::move(body), tileable};
}

// Whether the port allows tiling: each row of the batch touches only its own row of a batched buffer, and no
// two rows overwrite the same place.
bool KernelBuilder::keeps_to_its_row(const Port& port) const {
  const auto& [id, layout, step_strides] = port.access;
  if (has_batch({layout.offset, port.row_stride}) || has_batch(layout.strides) || has_batch(step_strides))
    return false;
  if (id == no_buffer || !has_memory(draft_.buffer_of(port.access).home)) return true;
  const Shape& shape = draft_.buffer_of(port.access).type.shape;
  if (is_batched(shape)) return port.row_stride == row_size(shape);
  return !has_batch(shape) && (port.use != Port::writes || port.row_stride != 0);
}

}  // namespace ingot::passes
