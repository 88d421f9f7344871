#include "compiler/onnx/order.hpp"

#include <unordered_map>

namespace ingot::onnx_import {
namespace {

std::set<std::string> outer_names_in(const ModelGraph& graph) {
  std::set<std::string> names(graph.outputs.begin(), graph.outputs.end());
  for (const ModelNode& node : graph.nodes) {
    for (std::string& name : names_read_by(node)) names.insert(std::move(name));
  }
  for (const ModelInput& input : graph.inputs) names.erase(input.name);
  for (const Initializer& initializer : graph.initializers) names.erase(initializer.name);
  for (const ModelNode& node : graph.nodes) {
    for (const std::string& name : node.outputs) names.erase(name);
  }
  return names;
}

}  // namespace

std::vector<std::string> names_read_by(const ModelNode& node) {
  std::vector<std::string> names = node.inputs;
  for (const ModelGraph* graph : graphs_of(node))
    std::ranges::copy(outer_names_in(*graph), std::back_inserter(names));
  return names;
}

void put_in_order(ModelGraph& graph) {
  std::unordered_map<std::string, std::size_t> producers;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (ModelGraph* inner : graphs_of(graph.nodes[i])) put_in_order(*inner);
    for (const std::string& name : graph.nodes[i].outputs) producers.emplace(name, i);
  }
  producers.erase("");

  // Depth first, without recursion, as a chain may be long. A cycle is left for the translation to report.
  struct Visit {
    std::size_t node;
    std::vector<std::string> unseen;
  };
  std::vector<ModelNode> ordered;
  std::vector<bool> is_seen(graph.nodes.size());
  std::vector<Visit> path;
  const auto visit = [&](std::size_t node) {
    if (!is_seen[node]) path.push_back({node, names_read_by(graph.nodes[node])});
    is_seen[node] = true;
  };
  for (std::size_t first = 0; first < graph.nodes.size(); ++first) {
    for (visit(first); !path.empty();) {
      if (auto& [node, unseen] = path.back(); unseen.empty()) {
        ordered.push_back(std::move(graph.nodes[node]));
        path.pop_back();
      } else {
        const auto producer = producers.find(unseen.back());
        unseen.pop_back();
        if (producer != producers.end()) visit(producer->second);
      }
    }
  }
  graph.nodes = std::move(ordered);
}

}  // namespace ingot::onnx_import
