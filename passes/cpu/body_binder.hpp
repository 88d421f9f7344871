// Turns a kernel's body over the Graph's values into a body over the ports of a KernelBuilder.
#pragma once

#include "passes/cpu/selection.hpp"

namespace ingot::passes {

class BodyBinder {
 public:
  // `axes` says where each axis of the body lies among the builder's, and `reduced` counts the body's axes.
  BodyBinder(const kernels::Body& body, Selection& selection, KernelBuilder& builder, Axes axes,
             GroupMask groups = all_groups, Axes reduced = {});

  void bind_up_to(Register last);
  PortId port(const Access& access, const Shape& shape, Port::Use use, bool per_row = false);
  // Binds the remaining stores. For a product, `column` is the body's axis that its vectors run along.
  void bind_stores(std::optional<Index> column = {});

 private:
  Element bind(const kernels::Element& source, bool per_row);
  [[nodiscard]] bool suits(const Destination& wanted, Value x, std::optional<Index> column) const;

  const kernels::Body& body_;
  Selection& s_;
  KernelBuilder& builder_;
  Axes axes_;
  GroupMask groups_;
  Axes reduced_;
};

}  // namespace ingot::passes
