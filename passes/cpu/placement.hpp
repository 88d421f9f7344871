// Where each value is. Accesses travel forwards, from buffers through views, and a value that is not where or
// how it is needed gets copied.
#pragma once

#include "passes/cpu/destinations.hpp"

namespace ingot::passes {

class Placement {
 public:
  Placement(Draft& draft, Destinations& destinations)
      : draft_(draft), destinations_(destinations), accesses_(draft.kernels.graph->size()) {}

  // Settles where a kernel puts x: at its destination if that is `suitable`, else in a new buffer.
  Destination settle(Value x, bool suitable);
  void put(Value x, const Access& access) { accesses_[x.id()] = access; }
  [[nodiscard]] bool is_placed(Value x) const { return accesses_[x.id()].buffer != no_buffer; }

  const Access& access(Value x);
  // These four give x's access too, but copy x first unless it is as their names say. Positions, sizes and
  // the seed are not in memory.
  Access in_memory(Value x);
  Access dense(Value x);
  Access with_dense_rows(Value x);
  Access with_fixed_strides(Value x);
  Access copy_in(Value x, Block& block);
  // A new buffer for x, in which `axis` is contiguous and padded to a multiple. `copy_with_last` also fills
  // it.
  Access buffer_with_last(Value x, Index axis, Index multiple);
  Access copy_with_last(Value x, Index axis, Index multiple = 1);

  // These three put a value at `to`. They append a kernel to `block` if that takes one.
  void deliver(Value x, const Destination& to, Block& block);
  void copy(const Node& like, const Access& from, const Destination& to, Block& block);
  void fill(const Node& like, Number number, const Destination& to, Block& block);

 private:
  Access locate(Value x);

  Draft& draft_;
  Destinations& destinations_;
  std::vector<Access> accesses_;
};

}  // namespace ingot::passes
