#include "ir/graph/schedule.hpp"

#include <unordered_map>

#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

// Indexed from `first`, so that the cost follows the part of the graph that is looked at.
std::vector<bool> ancestors_from(const Graph& graph, const std::vector<NodeId>& roots, NodeId first) {
  std::vector<bool> needed(graph.size() - first);
  const auto mark = [&](const std::vector<NodeId>& ids) {
    for (const NodeId id : ids) {
      if (id >= first) needed[id - first] = true;
    }
  };
  mark(roots);
  for (NodeId id = graph.size() - 1; id >= first; --id) {
    if (needed[id - first]) mark(graph.node(id).operands);
  }
  return needed;
}

class Scheduler {
 public:
  Scheduler(const Graph& graph, const std::vector<bool>& needed, NodeId first)
      : graph_(graph), first_(first), seen_(needed.size()) {
    for (NodeId id = first; id < graph.size(); ++id) {
      if (needed[id - first] && is_exit(id)) loops_[loop_of_exit(id)].exits.push_back(id);
    }
  }

  // Depth first, with a stack of our own because chains can be very long.
  void visit(NodeId root) {
    std::vector<std::pair<NodeId, bool>> stack{{root, false}};
    while (!stack.empty()) {
      const auto [id, ready] = stack.back();
      stack.pop_back();
      if (ready) {
        place(id);
      } else if (id >= first_ && !seen_[id - first_]) {
        stack.emplace_back(id, true);
        // A loop runs once, so it waits for what any of its exits needs.
        for (const NodeId member : is_exit(id) ? loops_[loop_of_exit(id)].exits : std::vector{id}) {
          seen_[member - first_] = true;
          const auto& operands = graph_.node(member).operands;
          for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
            stack.emplace_back(*operand, false);
          }
        }
      }
    }
  }

  Schedule take() { return std::move(top_); }

 private:
  [[nodiscard]] bool is_exit(NodeId id) const { return form_of(graph_.node(id).op) == Form::loop_exit; }
  [[nodiscard]] NodeId loop_of_exit(NodeId id) const { return graph_.node(graph_.node(id).operands[0]).loop; }

  void place(NodeId id) {
    const auto around = loops_.find(graph_.node(id).loop);
    Schedule& list = around == loops_.end() ? top_ : around->second.body;
    if (!is_exit(id)) {
      list.push_back({id});
      return;
    }
    list.push_back(std::move(loops_[loop_of_exit(id)]));
    list.back().node = graph_.node(id).operands[0];
  }

  const Graph& graph_;
  NodeId first_;
  std::vector<bool> seen_;
  std::unordered_map<NodeId, Item> loops_;
  Schedule top_;
};

}  // namespace

std::vector<bool> ancestors(const Graph& graph, const std::vector<NodeId>& roots) {
  return ancestors_from(graph, roots, 0);
}

std::vector<NodeId> result_nodes(const Graph& graph) {
  std::vector<NodeId> nodes;
  nodes.reserve(graph.results.size());
  for (const Result& result : graph.results) nodes.push_back(result.node);
  return nodes;
}

void remove_dead_nodes(Graph& graph) { graph.keep_only(ancestors(graph, result_nodes(graph))); }

Graph without_dead_nodes(const Graph& graph) {
  const std::vector<bool> live = ancestors(graph, result_nodes(graph));
  Graph pruned;
  Values copies(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (live[id]) copies[id] = pruned.copy_over(graph.node(id), copies);
  }
  pruned.results = graph.results;
  for (Result& result : pruned.results) result.node = copies[result.node].id();
  return pruned;
}

Schedule schedule(const Graph& graph, const std::vector<NodeId>& roots, NodeId first) {
  const std::vector<bool> needed = ancestors_from(graph, roots, first);
  Scheduler scheduler(graph, needed, first);
  for (NodeId id = first; id < graph.size(); ++id) {
    if (needed[id - first]) scheduler.visit(id);
  }
  return scheduler.take();
}

}  // namespace ingot::ir
