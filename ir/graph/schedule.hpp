#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

struct Item;
using Schedule = std::vector<Item>;

// One node, or a whole loop.
struct Item {
  NodeId node = no_node;  // of a loop, its `scan`
  Schedule body{};
  std::vector<NodeId> exits{};

  [[nodiscard]] bool is_loop() const { return !exits.empty(); }
};

// Which nodes the roots depend on.
std::vector<bool> ancestors(const Graph& graph, const std::vector<NodeId>& roots);
std::vector<NodeId> result_nodes(const Graph& graph);
void remove_dead_nodes(Graph& graph);
Graph without_dead_nodes(const Graph& graph);

// Orders the roots and their ancestors from `first` on, so that each loop is in one piece. Otherwise they
// keep the graph's order.
Schedule schedule(const Graph& graph, const std::vector<NodeId>& roots, NodeId first = 0);

}  // namespace ingot::ir
