// The operands of the nodes that attention's own kernel computes.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// All have one rank. The first three have one stack of heads, then an axis of rows and one of features. The
// other two broadcast to the scores, and may be missing. An `attention` node lists those that it has, in this
// order, and an `attention_gradient` then has that node and its gradient.
struct AttentionOperands {
  Value q{}, k{}, v{}, keep{}, bias{};
  // If it has these, its keys and values are `after_ring(ring_k, k, ring_start)` and the like.
  Value ring_k{}, ring_v{}, ring_start{};

  static AttentionOperands of(const Values& list);
  static AttentionOperands of(Value node);
  [[nodiscard]] Values list() const;
  [[nodiscard]] Shape scores_shape() const {
    return with_size(q.shape(), q.rank() - 1, k.size(-2) + (ring_k ? ring_k.size(-2) : 0));
  }
  [[nodiscard]] Type result_type() const {
    return {q.dtype(), with_size(q.shape(), q.rank() - 1, v.size(-1))};
  }
  bool operator==(const AttentionOperands&) const = default;
};

// Along the axis: the elements of `ring` from the i32 scalar `start` on and round, and then those of `block`.
Value after_ring(Value ring, Value block, Value start, Index axis);

}  // namespace ingot::ir
