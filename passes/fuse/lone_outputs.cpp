#include "passes/fuse/lone_outputs.hpp"

#include "ir/ops/op.hpp"

namespace ingot::passes {
namespace {

// How often each node is a result or an operand, itself or through views.
std::vector<int> count_readings(Graph& graph) {
  std::vector<int> readings(graph.size());
  for (const Result& result : graph.results) ++readings[result.node];
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Value x = graph[id];
    for (const NodeId operand : x.node().operands)
      readings[operand] += x.form() == Form::view ? readings[id] : 1;
  }
  return readings;
}

// The stored values of the output's kernel that it follows from. None, if it needs others of that kernel.
std::set<NodeId> stored_sources(Value output, const Fusion& fusion, const std::vector<int>& readings) {
  const int group = fusion.group_of[output.id()];
  std::set<NodeId> sources;
  std::map<NodeId, int> own_readings;
  for (Values waiting{output}; !waiting.empty();) {
    const Value reader = waiting.back();
    waiting.pop_back();
    for (const Value operand : reader.operands()) {
      const Value x = without_views(operand);
      const bool is_fused = fusion.group_of[x.id()] == group;
      const bool is_recomputed = fusion.group_of[x.id()] == no_group && is_pointwise(x);
      if (is_fused && fusion.stored[x.id()]) {
        sources.insert(x.id());
      } else if (is_fused && !is_pointwise(x)) {
        return {};
      } else if ((is_fused || is_recomputed) && own_readings[x.id()]++ == 0) {
        waiting.push_back(x);
      }
    }
  }
  for (const auto& [id, count] : own_readings) {
    if (fusion.group_of[id] == group && count < readings[id]) return {};
  }
  return sources;
}

}  // namespace

std::set<NodeId> sources_of_lone_outputs(const Kernels& kernels, const Fusion& fusion) {
  Graph& graph = *kernels.graph;
  const std::vector<int> readings = count_readings(graph);
  std::set<NodeId> found;
  for (const Result& result : graph.results) {
    const Value output = without_views(graph[result.node]);
    if (!kernels.functions[result.function].may_omit(result.role) || !is_pointwise(output) ||
        readings[output.id()] > 1) {
      continue;
    }
    found.merge(stored_sources(output, fusion, readings));
  }
  return found;
}

}  // namespace ingot::passes
