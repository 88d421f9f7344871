// Collects a kernel's ports over plain axes, and then sorts those axes into groups and merges them.
#pragma once

#include "passes/cpu/draft.hpp"

namespace ingot::passes {

// A set of the axis groups in a kernel's shape, such as those that a port has strides for.
using GroupMask = unsigned;
inline constexpr GroupMask all_groups = ~0U;

// Which of a builder's axes make up each group of a shape. The masks follow the members' order.
struct ProductAxes {
  enum : GroupMask { by_stack = 1, by_rows = 2, by_depth = 4, by_columns = 8 };
  Axes stack{}, rows{}, depth{}, columns{};
};
struct SparseAxes {
  enum : GroupMask { by_rows = 1, by_slots = 2, by_features = 4, by_columns = 8 };
  Axes rows{}, slots{}, features{}, columns{};
};

struct AttentionAxes {
  enum : GroupMask { by_stack = 1, by_queries = 2, by_keys = 4 };
  Axes stack{}, queries{}, keys{};
};

class KernelBuilder {
 public:
  KernelBuilder(Shape extents, std::shared_ptr<const Origin> origin, const Draft& draft)
      : body{.origins = {std::move(origin)}}, extents_(std::move(extents)), draft_(draft) {}

  // `access` has a stride for each extent, or for the first few.
  PortId add_port(Access access, Port::Use use, GroupMask groups = all_groups, Port::Kind kind = Port::view);
  PortId add_pointer(const Access& access, Port::Use use) { return add_port(access, use, 0, Port::pointer); }
  // Adds a port that the body reads. Equal accesses share one.
  PortId add_read(Access access, GroupMask groups);
  Register load(DType dtype, const Element& from) {
    return body.add({instruction::Load<Element>{from}, dtype});
  }
  [[nodiscard]] const std::vector<Port>& ports() const { return ports_; }
  [[nodiscard]] Index rank() const { return std::ssize(extents_); }

  // No port may be added after a call of `shape` or `stack_before`. Neighbouring axes of a group are merged
  // where all ports allow it, except in the groups of `unmerged`.
  cpu::ProductShape shape(const std::array<DType, 3>& types, const ProductAxes& axes, GroupMask unmerged);
  cpu::SparseShape shape(DType sums, const SparseAxes& axes);
  cpu::AttentionShape shape(DType element, const AttentionAxes& axes, const Dim& width,
                            const Dim& value_width);
  // The merged extents of all axes but the last few. Those stay unmerged.
  Shape stack_before(Index last_axes);
  Kernel finish(decltype(Kernel::kind) kind);
  // Chooses the kind of map, the order of the axes and the one that vectors run along.
  Kernel finish_map(const Axes& reduced = {}, bool in_order = false);

  Body<Element> body;

 private:
  std::vector<Shape> grouped(const std::vector<Axes>& groups, GroupMask unmerged);
  [[nodiscard]] Axes merged(const Axes& axes, GroupMask group);
  [[nodiscard]] double cost_of_vectors_along(Index axis, bool is_reduced) const;
  [[nodiscard]] std::optional<Axes> transposing_order(Axes axes) const;
  [[nodiscard]] bool keeps_to_its_row(const Port& port) const;
  [[nodiscard]] const Dim& stride(std::size_t port, Index axis) const {
    return ports_[port].access.layout.strides[axis];
  }
  Index add_unit_axis();

  Shape extents_;
  const Draft& draft_;
  std::vector<Port> ports_;
  std::vector<GroupMask> masks_;  // the groups that each port has strides for
  std::vector<PortId> reads_;     // the ports that may be shared
  bool has_rows_ = is_batched(extents_);
};

// The access without the strides of the axes in which `shape` has size 1.
Access without_unit_axes(Access access, const Shape& shape);
Access with_strides(Access access, Strides strides);
// Gives the stride of an axis that indices will step along, and leaves 0 in its place.
Dim take_stride(Access& access, Index axis);

}  // namespace ingot::passes
