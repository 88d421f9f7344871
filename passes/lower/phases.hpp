#pragma once

#include "ir/schedule.hpp"
#include "passes/lower/lower.hpp"

namespace ingot::passes {

// The graph's schedule, cut between the first function and the second.
struct Phases {
  ir::Schedule items;            // those of the first function come first
  std::vector<std::uint8_t> of;  // each node's function
  Functions functions;

  [[nodiscard]] int of_result(const ir::Result& result) const;
};

// The nodes that `prepare` can compute.
std::vector<bool> depends_on_parameters_alone(const ir::Graph& graph);

Phases split_into_phases(const ir::Graph& graph, Functions functions);

// Calls `visit` for each node of the item, in order.
template <class Visit>
void for_each_node(const ir::Item& item, const Visit& visit) {
  if (!item.is_loop()) visit(item.node);
  for (const ir::Item& inner : item.body) for_each_node(inner, visit);
  for (const ir::NodeId exit : item.exits) visit(exit);
}

}  // namespace ingot::passes
