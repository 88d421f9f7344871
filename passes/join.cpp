#include <map>

#include "passes/inference.hpp"
#include "passes/lower/phases.hpp"

namespace ingot::passes {

void join(ir::Graph& graph, const ir::Graph& other) {
  std::map<std::pair<const ir::Op*, std::vector<ir::NodeId>>, std::vector<ir::NodeId>> alike;
  for (ir::NodeId id = 0; id < graph.size(); ++id)
    alike[{graph.node(id).op, graph.node(id).operands}].push_back(id);

  const std::vector<bool> shareable = depends_on_parameters_alone(other);
  std::vector<ir::NodeId> images;
  for (ir::NodeId id = 0; id < other.size(); ++id) {
    const ir::Node& node = other.node(id);
    std::vector<ir::NodeId> ids;
    ir::Values operands;
    for (const ir::NodeId operand : node.operands)
      operands.push_back(graph[ids.emplace_back(images[operand])]);
    const std::vector<ir::NodeId>& candidates = alike[{node.op, ids}];
    const auto twin = std::ranges::find_if(candidates, [&](ir::NodeId candidate) {
      return graph[candidate].type() == node.type && graph[candidate].attributes() == node.attributes;
    });
    images.push_back(shareable[id] && twin != candidates.end() ? *twin : graph.copy(node, operands).id());
  }
  for (ir::Result result : other.results) {
    result.node = images[result.node];
    graph.results.push_back(result);
  }
}

}  // namespace ingot::passes
