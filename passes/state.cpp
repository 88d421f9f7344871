#include "ir/schedule.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

bool is_view_of(Value x, Value state) {
  while (x.op().form == Form::view) x = x.operand(0);
  return x == state;
}

// Whether the old state is read only by `update`, and by gathers that it has to wait for anyway.
bool is_last_reader(Value update, Value state) {
  Graph& graph = state.graph();
  const std::vector<bool> earlier = ancestors(graph, {update.id()});
  for (NodeId id = state.id() + 1; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (x == update || x.op().form == Form::view || (x.is("gather") && earlier[id])) continue;
    if (std::ranges::any_of(x.operands(), [&](Value operand) { return is_view_of(operand, state); }))
      return false;
  }
  return std::ranges::none_of(
      graph.results, [&](const ir::Result& result) { return is_view_of(graph[result.node], state); });
}

}  // namespace

int update_state_in_place(Graph& graph) {
  std::vector<std::string> in_place;
  const auto is_chosen = [&](Value x) {
    return x.is("argument") && ir::contains(in_place, x.attributes().text);
  };
  for (const ir::Result& result : graph.results) {
    const Value update = graph[result.node];
    if (result.role != ir::Role::update || !update.is("add") || !update.operand(1).is("scatter")) continue;
    const Value state = update.operand(0);
    if (state.is("argument") && state.attributes().text == result.name && update.operand(1).arity() == 2 &&
        is_last_reader(update, state)) {
      in_place.push_back(result.name);
    }
  }
  if (in_place.empty()) return 0;

  rewrite(
      graph, {[&](Value root, const Readers& /*readers*/) -> Replacement {
        if (root.is("add") && is_chosen(root.operand(0))) {
          const Value scatter = root.operand(1);
          return root.graph().copy(scatter.node(), {scatter.operand(0), scatter.operand(1), root.operand(0)});
        }
        // A gather from the old state must not be put off until its readers run.
        Value source = root.is("gather") ? root.operand(1) : root;
        while (source.op().form == Form::view) source = source.operand(0);
        if (!root.is("gather") || !is_chosen(source)) return std::nullopt;
        return root.graph().add("keep", {root}, root.type());
      }});
  return static_cast<int>(in_place.size());
}

}  // namespace ingot::passes
