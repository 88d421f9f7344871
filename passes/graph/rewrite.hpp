// What rewrites are made with. A rule matches, gives up early, and builds the replacement.
#pragma once

#include <functional>

#include "ir/graph/match.hpp"
#include "ir/ops/op.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {

// How many nodes and results read each value. It guides what pays, never what is right.
class Readers {
 public:
  // Of the nodes that the graph has now. They are counted at the first question, which most sweeps never ask.
  explicit Readers(const Graph& graph) : graph_(&graph), size_(graph.size()) {}

  [[nodiscard]] int of(Value x) const { return of(x.id()); }
  [[nodiscard]] int of(NodeId id) const {
    if (graph_ != nullptr) count();
    return id < std::ssize(counts_) ? std::max(counts_[id], 1) : 1;
  }
  [[nodiscard]] bool single(Value x) const { return of(x) == 1; }
  // The pattern, where nothing else reads what fits it.
  [[nodiscard]] auto only(auto&& pattern) const {
    return is::all(pattern, [this](Value x) { return single(x); });
  }
  void add(Value x, int count);

 private:
  void count() const;

  mutable const Graph* graph_;  // until its nodes are counted
  NodeId size_;
  mutable std::vector<int> counts_;
};

using Replacement = std::optional<Value>;

// Made from any function of the root, which may take the Readers too.
struct Rule : std::function<Replacement(Value root, const Readers&)> {
  Rule(std::invocable<Value, Readers> auto rule) : function(rule) {}
  Rule(std::invocable<Value> auto rule)
      : function([rule](Value root, const Readers& /*readers*/) { return rule(root); }) {}
};

// One sweep, operands first, in which each node is replaced by what the first matching rule gives.
int rewrite(Graph& graph, std::initializer_list<Rule> rules);
// The same, as the `run` of a Pass.
template <auto... Rules>
int sweep(Graph& graph) {
  return rewrite(graph, {Rules...});
}

// The same for one rule that takes the Target as well.
template <auto TargetRule>
int sweep_for_target(Graph& graph, const Target& target) {
  return rewrite(graph,
                 {[&](Value root, const Readers& readers) { return TargetRule(root, readers, target); }});
}

// A quick look that spares most nodes a list of their operands.
inline bool has_operand(Value x, OpId op) {
  return std::ranges::any_of(x.node().operands, [&](NodeId id) { return x.graph().node(id).op == op; });
}

// The same node with other operands, and so perhaps with another shape.
Value with_operands(Value model, const Values& operands, const Shape& shape);
Value with_attributes(Value model, Attributes attributes);
// x seen through the same views as another value, whose dtype may differ. The last of them applies first.
Value through_views(Value x, const Values& views);

// An elementwise node, and those behind it that nothing else reads. Rules see through composites by it.
class Region {
 public:
  Region(Value root, const Readers& readers);

  // What it reads, apart from splats.
  [[nodiscard]] const Values& leaves() const { return leaves_; }
  [[nodiscard]] bool is_only_reader_of(Value leaf) const { return contains(exclusive_, leaf); }
  // The same computation in another shape, on what `replace` gives for each leaf.
  [[nodiscard]] Value rebuild(const Shape& shape, const std::function<Value(Value)>& replace) const;

 private:
  Values members_;  // readers first
  Values leaves_;
  Values exclusive_;
};

// A concat that its operands' kernels do not write into.
inline bool is_copying_concat(Value x) { return x.is(OpId::concat) && !x.as<attr::Concat>().placed; }
// Work on a concat is split into no more pieces than this, since each becomes a kernel.
inline constexpr Index most_split_pieces = 32;

// Whether the graph is to be differentiated.
inline bool has_loss(const Graph& graph) {
  return std::ranges::any_of(graph.results, [](const Result& result) { return result.role == Role::loss; });
}

// The names of the parameters that x depends on.
std::vector<std::string> parameters_of(Value x);

// The layout that x would have, if what it views were dense.
Layout likely_layout(Value x);

}  // namespace ingot::passes
