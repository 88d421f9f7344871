// An update that scatters a few rows into state need not copy the rest of it.

#include "ir/graph/schedule.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// A scatter into `base`, in either of its two forms.
struct Scattering {
  Value base{};
  Value scatter{};
};

std::optional<Scattering> as_scattering(Value x) {
  Scattering found{.scatter = x};
  const bool scatters = match(x, is::Node{OpId::scatter}(is::any, is::any, found.base)) ||
                        match(x, is::add(found.base, is::all(found.scatter, is::scatter_add())));
  return scatters && !found.scatter.as<attr::Scatter>().in_place ? std::optional(found) : std::nullopt;
}

// Whether the old state is read only as the base of `update`, and by gathers or attention that run before it.
bool is_last_reader(Value update, Value state) {
  Graph& graph = state.graph();
  const std::vector<bool> earlier = ancestors(graph, {update.id()});
  const bool is_read = Readers(graph).of(update) > 1;  // a loop that reads it might make it run earlier
  for (NodeId id = state.id() + 1; id < graph.size(); ++id) {
    const Value x = graph[id];
    const bool comes_first = earlier[id] || (id < update.id() && !is_read && x.node().loop == no_node);
    if (x.form() == Form::view || (x.is(OpId::gather, OpId::attention) && comes_first)) continue;
    if (std::ranges::count(x.operands(), state, without_views) > (x == update ? 1 : 0)) return false;
  }
  return std::ranges::none_of(
      graph.results, [&](const Result& result) { return without_views(graph[result.node]) == state; });
}

// In place, a call saves the old value under each index, so that a failure can put it back. If every call
// has an index for each element of the state, a copy of the state takes no more room.
bool is_worth_saving(const Scattering& update) {
  return !never_exceeds(count(update.base.shape()), count(update.scatter.operand(0).shape()));
}

int scatter_in_place(Graph& graph) {
  std::set<std::string> in_place;
  for (const Result& result : graph.results) {
    const auto update = as_scattering(graph[result.node]);
    if (result.role == Role::update && update && update->base.is(OpId::argument) &&
        update->base.as<attr::Argument>().name == result.name && is_worth_saving(*update) &&
        is_last_reader(graph[result.node], update->base)) {
      in_place.insert(result.name);
    }
  }
  if (in_place.empty()) return 0;

  const auto is_chosen = [&](Value x) {
    return x.is(OpId::argument) && in_place.contains(x.as<attr::Argument>().name);
  };
  rewrite(graph, {[&](Value root) -> Replacement {
            if (const auto update = as_scattering(root); update && is_chosen(update->base)) {
              const auto [base, scatter] = *update;
              return with_attributes(
                  root.graph().copy(scatter.node(), {scatter.operand(0), scatter.operand(1), base}),
                  attr::Scatter{scatter.axis(), true});
            }
            // A gather from the old state must not be put off until its readers run.
            if (!root.is(OpId::gather) || !is_chosen(without_views(root.operand(1)))) return std::nullopt;
            return root.graph().add(OpId::keep, {root}, root.type());
          }});
  return static_cast<int>(in_place.size());
}

}  // namespace

extern const Pass update_state_in_place{
    "update-state-in-place",
    "A scatter into state touches only the rows that it names. A failed call puts them back.",
    scatter_in_place};

}  // namespace ingot::passes
