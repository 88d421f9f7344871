// Collects a kernel's ports over plain axes, and then orders and merges those axes.
#pragma once

#include "ir/program.hpp"

namespace ingot::passes {

// A set of a kernel's axis groups: those that a port has strides for.
using GroupMask = unsigned;
inline constexpr GroupMask all_groups = ~0U;

class KernelBuilder {
 public:
  // Extents are sizes other than 1. Only the first may be the batch.
  KernelBuilder(ir::Shape extents, Index max_batch) : extents_(std::move(extents)), max_batch_(max_batch) {}

  // `access` has a stride for each extent, or for the first few. Instructions share equal ports that read.
  int add_port(ir::Access access, ir::Port::Use use, GroupMask groups = all_groups,
               ir::Port::Kind kind = ir::Port::view);
  // The ports so far are the ones that the kernel's kind prescribes.
  void end_fixed_ports(std::shared_ptr<const ir::Origin> origin);
  [[nodiscard]] Index rank() const { return std::ssize(extents_); }
  int add(ir::Instruction instruction);

  // Chooses the kind of map, the order of the axes and the one that vectors run along.
  ir::Kernel finish_map(const ir::Axes& reduced, bool in_order = false);
  // Neighbours within a group are merged where all ports allow it, except in the groups of `unmerged`.
  ir::Kernel finish(ir::Kernel::Kind kind, const std::vector<ir::Axes>& groups, GroupMask unmerged = 0);

  ir::Kernel kernel;

 private:
  [[nodiscard]] ir::Axes merged(const ir::Axes& axes, GroupMask group);
  [[nodiscard]] double cost_of_vectors_along(Index axis, bool is_reduced) const;
  [[nodiscard]] Index stride(std::size_t port, Index axis) const {
    return kernel.ports[port].access.layout.strides[axis];
  }
  Index add_unit_axis();

  ir::Shape extents_;
  Index max_batch_;
  std::vector<GroupMask> masks_;
  bool shares_ports_ = false;
};

// The access without the strides of the axes in which `shape` has size 1.
ir::Access without_unit_axes(ir::Access access, const ir::Shape& shape);
ir::Access with_strides(ir::Access access, ir::Shape strides);

}  // namespace ingot::passes
