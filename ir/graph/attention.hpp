// The operands of the nodes that attention's own kernel computes.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// All have one rank. The first three have one stack of heads, then an axis of rows and one of features. The
// other two broadcast to the scores, and may be missing. An `attention` node lists those that it has, in this
// order, and an `attention_gradient` then has that node and its gradient.
struct AttentionOperands {
  Value q{}, k{}, v{}, keep{}, bias{};

  static AttentionOperands of(const Values& list);
  static AttentionOperands of(Value node);
  [[nodiscard]] Values list() const;
  [[nodiscard]] Shape scores_shape() const { return with_size(q.shape(), q.rank() - 1, k.size(-2)); }
  [[nodiscard]] Type result_type() const {
    return {q.dtype(), with_size(q.shape(), q.rank() - 1, v.size(-1))};
  }
  bool operator==(const AttentionOperands&) const = default;
};

}  // namespace ingot::ir
