// An update that scatters a few rows into state need not copy the rest of it.
#include <set>

#include "ir/schedule.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

Value without_views(Value x) {
  while (x.op().form == Form::view) x = x.operand(0);
  return x;
}

// A scatter into `base`, in either of its two forms.
struct Scattering {
  Value base;
  Value scatter;
};

std::optional<Scattering> as_scattering(Value x) {
  if (x.is("scatter") && !x.attributes().flag) return Scattering{x.operand(2), x};
  if (x.is("add") && x.operand(1).is("scatter_add") && !x.operand(1).attributes().flag)
    return Scattering{x.operand(0), x.operand(1)};
  return std::nullopt;
}

// Whether the old state is read only as the base of `update`, and by gathers that it has to wait for anyway.
bool is_last_reader(Value update, Value state) {
  Graph& graph = state.graph();
  const std::vector<bool> earlier = ancestors(graph, {update.id()});
  for (NodeId id = state.id() + 1; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (x.op().form == Form::view || (x.is("gather") && earlier[id])) continue;
    if (std::ranges::count(x.operands(), state, without_views) > (x == update ? 1 : 0)) return false;
  }
  return std::ranges::none_of(
      graph.results, [&](const ir::Result& result) { return without_views(graph[result.node]) == state; });
}

}  // namespace

int update_state_in_place(Graph& graph) {
  std::set<std::string> in_place;
  for (const ir::Result& result : graph.results) {
    const auto update = as_scattering(graph[result.node]);
    if (result.role == ir::Role::update && update && update->base.is("argument") &&
        update->base.attributes().text == result.name && is_last_reader(graph[result.node], update->base)) {
      in_place.insert(result.name);
    }
  }
  if (in_place.empty()) return 0;

  const auto is_chosen = [&](Value x) { return x.is("argument") && in_place.contains(x.attributes().text); };
  rewrite(
      graph, {[&](Value root, const Readers& /*readers*/) -> Replacement {
        if (const auto update = as_scattering(root); update && is_chosen(update->base)) {
          const auto [base, scatter] = *update;
          return with_flag(root.graph().copy(scatter.node(), {scatter.operand(0), scatter.operand(1), base}));
        }
        // A gather from the old state must not be put off until its readers run.
        if (!root.is("gather") || !is_chosen(without_views(root.operand(1)))) return std::nullopt;
        return root.graph().add("keep", {root}, root.type());
      }});
  return static_cast<int>(in_place.size());
}

}  // namespace ingot::passes
