#include "ir/gradient.hpp"
#include "ir/schedule.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

using ir::Role;

// Values whose sum is x.
Values terms_of(Value x, const Readers& readers) {
  Values terms;
  for (Values pending{x}; !pending.empty();) {
    const Value term = pending.back();
    pending.pop_back();
    if (term.is("add") && readers.single(term)) {
      pending.insert(pending.end(), {term.operand(1), term.operand(0)});
      continue;
    }
    const bool is_view = (term.is("reshape") || term.is("transpose")) && readers.single(term);
    const Values inner = is_view ? terms_of(term.operand(0), readers) : Values{};
    if (inner.size() < 2) terms.push_back(term);
    for (const Value part : inner.size() < 2 ? Values{} : inner)
      terms.push_back(x.graph().copy(term.node(), {part}));
  }
  return terms;
}

}  // namespace

void differentiate(Graph& graph, const std::vector<ir::Declaration>& params,
                   const std::vector<ir::Declaration>& inputs) {
  std::map<std::string, Value> arguments;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].is("argument")) arguments[graph.node(id).attributes.text] = graph[id];
  }
  const Value loss = graph[std::ranges::find(graph.results, Role::loss, &ir::Result::role)->node];
  graph.origin = loss.node().origin;

  std::vector<ir::Result> added;
  Values wrt;
  for (const auto& [role, declarations] :
       {std::pair{Role::param_grad, &params}, {Role::input_grad, &inputs}}) {
    for (const ir::Declaration& declaration : *declarations) {
      added.push_back({role, declaration.name});
      const auto found = arguments.find(declaration.name);
      // What the loss does not reach gets zeros, as does this stand-in.
      wrt.push_back(found != arguments.end() ? found->second
                                             : splat(graph, declaration.type.stored(), ir::Number{}));
    }
  }
  const Values found = gradients(loss, full_like(loss, 1), wrt);
  for (std::size_t i = 0; i < added.size(); ++i)
    graph.results.push_back({added[i].role, added[i].name, found[i].id()});
  graph = without_dead_nodes(graph);
}

// Gradients are added to, so each term's kernel can add straight into them.
int split_gradient_sums(Graph& graph) {
  const Readers readers(graph);
  std::vector<ir::Result> results;
  for (const ir::Result& result : graph.results) {
    const Value x = graph[result.node];
    for (const Value term : result.role == Role::param_grad ? terms_of(x, readers) : Values{x}) {
      results.emplace_back(result).node = term.id();
    }
  }
  const auto rewrites = static_cast<int>(results.size() - graph.results.size());
  graph.results = results;
  return rewrites;
}

}  // namespace ingot::passes
