// A gradient is added to the caller's, so each term's kernel can add straight into that.
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// Values whose sum is x.
Values terms_of(Value x, const Readers& readers) {
  Values terms;
  for (Values pending{x}; !pending.empty();) {
    const Value term = pending.back();
    pending.pop_back();
    if (term.is(OpId::add) && readers.single(term)) {
      pending.insert(pending.end(), {term.operand(1), term.operand(0)});
      continue;
    }
    const bool is_view = (term.is(OpId::reshape, OpId::transpose)) && readers.single(term);
    const Values inner = is_view ? terms_of(term.operand(0), readers) : Values{};
    if (inner.size() < 2) terms.push_back(term);
    for (const Value part : inner.size() < 2 ? Values{} : inner)
      terms.push_back(x.graph().copy(term.node(), {part}));
  }
  return terms;
}

int split_sums(Graph& graph) {
  const Readers readers(graph);
  std::vector<Result> results;
  for (const Result& result : graph.results) {
    const Value x = graph[result.node];
    for (const Value term : result.role == Role::param_grad ? terms_of(x, readers) : Values{x}) {
      results.emplace_back(result).node = term.id();
    }
  }
  const auto rewrites = static_cast<int>(results.size() - graph.results.size());
  graph.results = results;
  return rewrites;
}

}  // namespace

extern const Pass split_gradient_sums{"split-gradient-sums",
                                      "`grad += a + b` becomes `grad += a` and `grad += b`.", split_sums};

}  // namespace ingot::passes
