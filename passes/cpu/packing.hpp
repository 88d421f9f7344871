// Copies of matrices and tables in the order in which the kernels read them.
#pragma once

#include "passes/cpu/kernel_builder.hpp"
#include "passes/cpu/placement.hpp"

namespace ingot::passes {

class Packer {
 public:
  Packer(Draft& draft, Placement& placement) : draft_(draft), placement_(placement) {}

  // The right operand of a product. `source` has a stride for each of `extents`.
  Access matrix(Value b, const Access& source, Shape extents, const ProductAxes& axes,
                const std::array<DType, 3>& types);
  Access table(Value table, const Access& source);
  // A packed buffer that gathers a table's gradient, until `unpack_gradients` adds it to the real one.
  Access gradient(Value like, const Access& gradient);
  void unpack_gradients();

 private:
  struct Packing {
    Kernel kernel;
    Value operand;
  };

  // Emits a kernel that packs `operand` into a new buffer of `shape`, or finds an earlier one's buffer.
  template <class Kind>
  BufferId shared(Kernel kernel, Value operand, const Shape& shape);

  Draft& draft_;
  Placement& placement_;
  std::multimap<BufferId, Packing> packings_;  // by their source
  std::vector<Kernel> unpackings_;
};

}  // namespace ingot::passes
