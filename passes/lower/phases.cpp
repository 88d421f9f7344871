#include "passes/lower/phases.hpp"

#include "ir/op.hpp"

namespace ingot::passes {
namespace {

using ir::NodeId;
using ir::Role;

enum Variation : std::uint8_t { with_parameters, with_batch_size, with_data };

std::vector<Variation> variations(const ir::Graph& graph) {
  std::vector<Variation> found(graph.size(), with_parameters);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph.node(id);
    const Role role = node.attributes.role;
    if (node.op->name == "batch_size") found[id] = with_batch_size;
    if (ir::is_batched(node.type.shape) || role == Role::input || role == Role::state ||
        role == Role::accumulator || node.op->name == "seed" || node.op->form == ir::Form::loop) {
      found[id] = with_data;
    }
    for (const NodeId operand : node.operands) found[id] = std::max(found[id], found[operand]);
  }
  return found;
}

// Forward runs what its results need. A loop runs whole, so it also gives what only backward reads.
void mark_forward(const ir::Graph& graph, Phases& phases) {
  std::ranges::fill(phases.of, 1);
  for (const ir::Result& result : graph.results) {
    if (phases.of_result(result) == 0) phases.of[result.node] = 0;
  }
  for (auto item = phases.items.rbegin(); item != phases.items.rend(); ++item) {
    bool needed = false;
    for_each_node(*item, [&](NodeId id) { needed = needed || phases.of[id] == 0; });
    if (!needed) continue;
    for_each_node(*item, [&](NodeId id) {
      phases.of[id] = 0;
      for (const NodeId operand : graph.node(id).operands) phases.of[operand] = 0;
    });
  }
}

// The functions after `prepare` share no node that it cannot compute.
void mark_inference(const ir::Graph& graph, const std::vector<Variation>& varies, Phases& phases) {
  for (const ir::Result& result : graph.results) phases.of[result.node] = phases.of_result(result);
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (varies[id] == with_parameters) phases.of[id] = 0;
    for (const NodeId operand : graph.node(id).operands) phases.of[operand] = phases.of[id];
  }
}

}  // namespace

int Phases::of_result(const ir::Result& result) const {
  if (functions == Functions::prepare_and_infer) return static_cast<int>(result.function);
  const bool is_gradient = result.role == Role::param_grad || result.role == Role::input_grad;
  return functions == Functions::forward_and_backward && is_gradient ? 1 : 0;
}

std::vector<bool> depends_on_parameters_alone(const ir::Graph& graph) {
  std::vector<bool> found;
  for (const Variation variation : variations(graph)) found.push_back(variation == with_parameters);
  return found;
}

Phases split_into_phases(const ir::Graph& graph, Functions functions) {
  Phases phases{schedule(graph, result_nodes(graph)), std::vector<std::uint8_t>(graph.size()), functions};
  const std::vector<Variation> varies = variations(graph);
  if (functions == Functions::forward_and_backward) mark_forward(graph, phases);
  if (functions == Functions::prepare_and_infer) mark_inference(graph, varies, phases);
  // What needs no data goes first, where it does not come between kernels that could fuse.
  std::ranges::stable_sort(phases.items, {}, [&](const ir::Item& item) {
    return std::pair(phases.of[item.node], varies[item.node] == with_data);
  });
  return phases;
}

}  // namespace ingot::passes
