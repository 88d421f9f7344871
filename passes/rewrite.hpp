// What rewrites are made with. A rule matches, gives up early, and builds the replacement.
#pragma once

#include <functional>
#include <map>

#include "ir/build.hpp"
#include "ir/layout.hpp"
#include "ir/op.hpp"

namespace ingot::passes {

using ir::Form;
using ir::Graph;
using ir::NodeId;
using ir::Shape;
using ir::Value;
using ir::Values;

// How many nodes and results read each value. It guides what pays, never what is right.
class Readers {
 public:
  explicit Readers(const Graph& graph);

  [[nodiscard]] int of(Value x) const {
    return x.id() < std::ssize(counts_) ? std::max(counts_[x.id()], 1) : 1;
  }
  [[nodiscard]] bool single(Value x) const { return of(x) == 1; }
  void add(Value x, int count);

 private:
  std::vector<int> counts_;
};

using Replacement = std::optional<Value>;
using Rule = std::function<Replacement(Value root, const Readers&)>;

// One sweep, operands first, in which each node is replaced by what the first matching rule gives.
int rewrite(Graph& graph, std::initializer_list<Rule> rules);

// The same node with other operands, and so perhaps with another shape.
Value with_operands(Value model, const Values& operands, const Shape& shape);
Value with_flag(Value model);

// An elementwise node, and the elementwise nodes that nothing else reads. It is how a rule sees through a
// composite.
class Region {
 public:
  Region(Value root, const Readers& readers);

  // What it reads, apart from splats.
  [[nodiscard]] const Values& leaves() const { return leaves_; }
  [[nodiscard]] bool is_only_reader_of(Value leaf) const { return ir::contains(exclusive_, leaf); }
  // The same computation in another shape, on what `replace` gives for each leaf.
  [[nodiscard]] Value rebuild(const Shape& shape, const std::function<Value(Value)>& replace) const;

 private:
  Values members_;  // readers first
  Values leaves_;
  Values exclusive_;
};

// The layout that x would have, if what it views were dense.
ir::Layout likely_layout(Value x);

}  // namespace ingot::passes
