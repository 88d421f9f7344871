#include "passes/graph/modes.hpp"

#include "ir/graph/gradient.hpp"
#include "ir/graph/schedule.hpp"
#include "ir/graph/stable_log.hpp"
#include "passes/graph/rewrite.hpp"
#include "passes/registry.hpp"

namespace ingot::passes {

Graph in_mode(Graph graph, bool training) {
  if (!training) std::erase_if(graph.results, [](const Result& result) { return result.role == Role::loss; });
  rewrite(graph, {[&](Value root) {
            return root.is(OpId::training) ? full_like(root, training ? 1 : 0) : Replacement();
          }});
  std::get<Rewrite>(remove_trivial_nodes.run)(graph);
  rewrite(graph, {[](Value root) {
            const auto stable = stable_log(root);
            return stable ? stable->build(stable->exponent) : Replacement();
          }});
  remove_dead_nodes(graph);
  return graph;
}

void differentiate(Graph& graph, const std::vector<Declaration>& params,
                   const std::vector<Declaration>& inputs) {
  std::map<std::string, Value> arguments;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].is(OpId::argument)) arguments[graph[id].as<attr::Argument>().name] = graph[id];
  }
  const Value loss = graph[std::ranges::find(graph.results, Role::loss, &Result::role)->node];
  graph.origin = loss.node().origin;

  std::vector<Result> added;
  Values wrt;
  for (const auto& [role, declarations] :
       {std::pair{Role::param_grad, &params}, {Role::input_grad, &inputs}}) {
    for (const Declaration& declaration : *declarations) {
      added.push_back({role, declaration.name});
      const auto found = arguments.find(declaration.name);
      // What the loss does not reach gets zeros, as does this stand-in.
      wrt.push_back(found != arguments.end() ? found->second
                                             : splat(graph, declaration.type.stored(), Number{}));
    }
  }
  const Values found = gradients(loss, full_like(loss, 1), wrt);
  for (std::size_t i = 0; i < added.size(); ++i)
    graph.results.push_back({added[i].role, added[i].name, found[i].id()});
  remove_dead_nodes(graph);
}

}  // namespace ingot::passes
