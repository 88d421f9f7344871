// The reference evaluator, for constant folding, tests and `--interpret`. It is plain, and sums in double.
#pragma once

#include <functional>

#include "ir/graph/graph.hpp"
#include "ir/graph/tensor.hpp"

namespace ingot::ir {

struct Environment {
  // Gives each input, parameter and piece of state, as it is stored.
  std::function<Tensor(Role, const std::string& name)> argument{};
  DimValues dims = 1;
  std::int64_t seed = 0;
  bool training = false;
};

// The graph's results, in order. A run-time error is thrown as an ir::Error.
std::vector<Tensor> evaluate(const Graph& graph, const Environment& environment);

// Evaluates one node from its operands' values. The node must not open, read or close a loop.
Tensor evaluate(const Node& node, const std::vector<const Tensor*>& operands, const Environment& environment);

// Evaluates the nodes that `build` makes. It gets the operands as the arguments of a new graph.
Tensor evaluate_built(const std::vector<const Tensor*>& operands,
                      const std::function<Value(const Values&)>& build);

}  // namespace ingot::ir
