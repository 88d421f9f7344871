// Which function computes each node, and in which order.
#pragma once

#include "ir/graph/schedule.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {

enum class Functions : std::uint8_t { prepare_and_infer, forward_and_backward, forward_backward };

// Kernels that have no steps yet: a graph of primitives, with each result given to one of the functions.
Kernels as_functions(Graph graph, Functions functions, const Dim& batch);

// The nodes that `prepare` can compute.
std::vector<bool> depends_on_parameters_alone(const Graph& graph);

// Fills `function_of`, and gives the graph's schedule, sorted by function.
Schedule split_into_functions(Kernels& kernels);

// Calls `visit` for each node of the item, in order.
template <class Visit>
void for_each_node(const Item& item, const Visit& visit) {
  if (!item.is_loop()) visit(item.node);
  for (const Item& inner : item.body) for_each_node(inner, visit);
  for (const NodeId exit : item.exits) visit(exit);
}

}  // namespace ingot::passes
