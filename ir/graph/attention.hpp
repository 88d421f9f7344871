// The operands of the nodes that attention's own kernel computes.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// All have the same rank. `q`, `k` and `v` share a stack of heads, followed by an axis of rows and an axis of
// features. `keep` and `bias` broadcast to the scores, and may be missing. An `attention` node lists the
// operands that it has, in this order. An `attention_gradient` lists the same, then the attention's result
// and that result's gradient.
struct AttentionOperands {
  Value q{}, k{}, v{}, keep{}, bias{};
  // In a stream's sliding window, the keys are `after_ring(ring_k, k, ring_start)`, and the values likewise.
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

// Joins, along `axis`, all of `ring` and then `block`. The ring is read from the i32 scalar `start` on, and
// wraps around.
Value after_ring(Value ring, Value block, Value start, Index axis);

}  // namespace ingot::ir
