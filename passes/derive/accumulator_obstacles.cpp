// Says why an input of indices got no accumulator, so that its author knows what to change.
#include "passes/derive/accumulators.hpp"

#include "passes/fuse/phases.hpp"

namespace ingot::passes {
namespace {

// Why x has no accumulator. It is a `multi_hot`, or the sparse product that one has become.
std::string obstacle_at(Value x, bool table_is_prepared) {
  const std::string& name = x.node().origin->name;
  if (!input_behind(x.operand(0)))
    return fmt::format(
        "the indices of '{}' are computed from it; compute them outside, and make them the input", name);
  if (x.arity() > (x.is(OpId::multi_hot) ? 1 : 2))
    return fmt::format("the multi_hot in '{}' has values", name);
  if (x.is(OpId::multi_hot))
    return fmt::format(
        "the multi_hot in '{}' does not go straight into a product with a matrix of a fixed size", name);
  return table_is_prepared ? "the entry streams"
                           : fmt::format("the table of '{}' depends on more than parameters", name);
}

}  // namespace

void note_obstacles(Graph& graph, CompiledEntry& entry) {
  std::map<std::string, std::string> obstacles;
  const std::vector<bool> prepared = depends_on_parameters_alone(graph);
  std::vector<std::set<std::string>> inputs_behind(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (x.is(OpId::multi_hot, OpId::sparse_product)) {
      const bool table_is_prepared = x.is(OpId::sparse_product) && prepared[x.operand(1).id()];
      for (const std::string& input : inputs_behind[x.operand(0).id()])
        obstacles.emplace(input, obstacle_at(x, table_is_prepared));
    } else if (is_integer(x.dtype())) {
      if (x.is_argument(Role::input)) inputs_behind[id] = {x.as<attr::Argument>().name};
      for (const NodeId operand : x.node().operands)
        inputs_behind[id].insert(inputs_behind[operand].begin(), inputs_behind[operand].end());
    }
  }
  for (const Declaration& input : entry.inputs) {
    if (is_integer(input.type.dtype) && input.type.shape.size() > 1)
      obstacles.emplace(input.name, "it goes into no multi_hot");
  }
  for (const AccumulatorType& type : entry.accumulators.types) {
    for (const std::string& input : type.inputs) obstacles.erase(input);
  }
  entry.accumulators.obstacles = obstacles;
}

}  // namespace ingot::passes
