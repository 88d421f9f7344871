#include "passes/derive/join.hpp"

#include "passes/fuse/phases.hpp"

namespace ingot::passes {

void join(Kernels& inference, const DerivedEntry& derived) {
  Graph& graph = *inference.graph;
  const Graph& other = derived.graph;
  std::map<std::pair<OpId, std::vector<NodeId>>, std::vector<NodeId>> alike;
  for (NodeId id = 0; id < graph.size(); ++id)
    alike[{graph.node(id).op, graph.node(id).operands}].push_back(id);

  const std::vector<bool> shareable = depends_on_parameters_alone(other);
  std::vector<NodeId> images;
  for (NodeId id = 0; id < other.size(); ++id) {
    const Node& node = other.node(id);
    std::vector<NodeId> ids;
    Values operands;
    for (const NodeId operand : node.operands) operands.push_back(graph[ids.emplace_back(images[operand])]);
    const std::vector<NodeId>& candidates = alike[{node.op, ids}];
    const auto twin = std::ranges::find_if(candidates, [&](NodeId candidate) {
      return graph[candidate].type() == node.type && graph[candidate].attributes() == node.attributes;
    });
    images.push_back(shareable[id] && twin != candidates.end() ? *twin : graph.copy(node, operands).id());
  }
  const bool prepares = derived.function.kind == Signature::prepare;
  if (!prepares) inference.functions.push_back(derived.function);
  const int function = prepares ? 0 : static_cast<int>(inference.functions.size()) - 1;
  for (const Result& result : other.results)
    graph.results.push_back({result.role, result.name, images[result.node], function});
}

}  // namespace ingot::passes
