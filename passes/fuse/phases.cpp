#include "passes/fuse/phases.hpp"

namespace ingot::passes {
namespace {

enum Variation : std::uint8_t { with_parameters, with_sizes, with_data };

std::vector<Variation> variations(const Graph& graph) {
  std::vector<Variation> found(graph.size(), with_parameters);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    const auto* argument = std::get_if<attr::Argument>(&node.attributes);
    if (node.op == OpId::size) found[id] = with_sizes;
    if ((node.op != OpId::size && !node.has_fixed_sizes()) ||
        (argument != nullptr && argument->role != Role::param) || node.op == OpId::seed ||
        node.op == OpId::loop) {
      found[id] = with_data;
    }
    for (const NodeId operand : node.operands) found[id] = std::max(found[id], found[operand]);
  }
  return found;
}

// `forward` runs what its results need. A loop runs whole, so it also gives what only `backward` reads.
void split_training(const Graph& graph, const Schedule& items, std::vector<std::uint8_t>& function_of) {
  constexpr std::uint8_t forward = 0, backward = 1;
  std::ranges::fill(function_of, backward);
  for (const Result& result : graph.results) {
    if (result.function == forward) function_of[result.node] = forward;
  }
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    bool needed = false;
    for_each_node(*item, [&](NodeId id) { needed = needed || function_of[id] == forward; });
    if (!needed) continue;
    for_each_node(*item, [&](NodeId id) {
      function_of[id] = forward;
      for (const NodeId operand : graph.node(id).operands) function_of[operand] = forward;
    });
  }
}

// `prepare` runs all that it can. The later functions share nothing else, so each runs what its results need.
void split_inference(const Graph& graph, const std::vector<Variation>& varies,
                     std::vector<std::uint8_t>& function_of) {
  for (const Result& result : graph.results) function_of[result.node] = result.function;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (varies[id] == with_parameters) function_of[id] = 0;
    for (const NodeId operand : graph.node(id).operands) function_of[operand] = function_of[id];
  }
}

}  // namespace

Kernels as_functions(Graph graph, Functions functions, const Dim& batch) {
  Kernels kernels{
      std::make_unique<Graph>(std::move(graph)), {{Signature::forward_backward, "forward_backward"}}, batch};
  for (const Result& result : kernels.graph->results) {
    if (result.role == Role::update) kernels.state_types[result.name] = kernels.graph->node(result.node).type;
  }
  if (functions == Functions::forward_backward) return kernels;
  const bool infers = functions == Functions::prepare_and_infer;
  if (infers) {
    kernels.functions = {{.kind = Signature::prepare, .name = "prepare", .takes_workspace = false},
                         {Signature::infer, "infer"}};
  } else {
    kernels.functions = {{Signature::forward, "forward"}, {Signature::backward, "backward"}};
  }
  for (Result& result : kernels.graph->results) result.function = infers || is_gradient(result.role) ? 1 : 0;
  return kernels;
}

std::vector<bool> depends_on_parameters_alone(const Graph& graph) {
  std::vector<bool> found;
  for (const Variation variation : variations(graph)) found.push_back(variation == with_parameters);
  return found;
}

Schedule split_into_functions(Kernels& kernels) {
  const Graph& graph = *kernels.graph;
  Schedule items = schedule(graph, result_nodes(graph));
  const std::vector<Variation> varies = variations(graph);
  kernels.function_of.assign(graph.size(), 0);
  if (kernels.functions[0].kind == Signature::forward) split_training(graph, items, kernels.function_of);
  if (kernels.starts_with_prepare()) split_inference(graph, varies, kernels.function_of);
  // What needs no data goes first, where it does not come between kernels that could fuse.
  std::ranges::stable_sort(items, {}, [&](const Item& item) {
    return std::pair(kernels.function_of[item.node], varies[item.node] == with_data);
  });
  return items;
}

}  // namespace ingot::passes
