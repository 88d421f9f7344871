// Work that does not depend on a carry leaves its loop, and is done for all steps at once.
#include <set>

#include "ir/loop.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

bool is_inside(Value x, Value loop) { return x.node().loop == loop.id(); }

// Whether the op means the same with one more axis.
bool takes_step_axis(Value x) {
  const Form form = x.op().form;
  return form == Form::elementwise || form == Form::reduction || form == Form::concat ||
         form == Form::gather || (form == Form::view && !x.is("window")) || x.is("contract");
}

// The sequence of all of x's values in `loop`. `sequence_of` gives that of an operand inside the loop.
Value for_all_steps(Value x, Value loop, const std::function<Value(Value)>& sequence_of,
                    bool summed = false) {
  const Values operands = x.operands();
  const Index axis = x.is_batched() || std::ranges::any_of(operands, &Value::is_batched) ? 1 : 0;
  const Index steps = ir::step_count(loop.node());

  Values sequences;
  for (const Value operand : operands) {
    if (is_inside(operand, loop)) {
      sequences.push_back(move_axis(sequence_of(operand), ir::step_axis(operand.shape()), axis));
      continue;
    }
    const Value once = unsqueeze(operand, axis);
    Shape repeated = once.shape();
    if (!x.is("contract") && !(x.is("gather") && !sequences.empty())) repeated[axis] = steps;
    sequences.push_back(broadcast(once, repeated));
  }

  ir::Node node = x.node();
  ir::Axes& axes = node.attributes.axes;
  for (Index& other : axes) other += other >= axis ? 1 : 0;
  if (summed) {
    axes.push_back(axis);
    return squeeze(
        x.is("sum") ? sum(sequences[0], axes) : contract(sequences[0], sequences[1], axes, x.dtype()),
        {axis});
  }
  if (x.is("transpose")) axes.insert(axes.begin() + axis, axis);
  node.type.shape.insert(node.type.shape.begin() + axis, steps);
  return move_axis(x.graph().copy(node, sequences), axis, ir::step_axis(x.shape()));
}

// The nodes in `loop` that the roots depend on.
std::set<NodeId> ancestors_inside(Graph& graph, std::vector<NodeId> pending, Value loop) {
  std::set<NodeId> found;
  while (!pending.empty()) {
    const Value x = graph[pending.back()];
    pending.pop_back();
    if (x.node().loop < loop.id() || x == loop || !found.insert(x.id()).second) continue;
    pending.insert(pending.end(), x.node().operands.begin(), x.node().operands.end());
  }
  return found;
}

// Elementwise work moves only with a product that needs it: alone, it is cheaper to do while its operands are
// hot. An outer product is such work.
Replacement hoist_product(Value root, const Readers& /*readers*/) {
  if (!root.is("contract") || root.axes().empty() || root.node().loop == ir::no_node) return std::nullopt;
  Graph& graph = root.graph();
  const Value loop = graph[root.node().loop];
  const std::set<NodeId> needed = ancestors_inside(graph, {root.id()}, loop);
  if (!std::ranges::all_of(needed,
                           [&](NodeId id) { return graph[id].is("step") || takes_step_axis(graph[id]); })) {
    return std::nullopt;
  }
  std::map<NodeId, Value> sequences;
  for (const NodeId id : needed) {
    const Value x = graph[id];
    graph.origin = x.node().origin;
    sequences[id] =
        x.is("step") ? x.operand(1) : for_all_steps(x, loop, [&](Value y) { return sequences.at(y.id()); });
  }
  return step(loop, sequences.at(root.id()));
}

bool feeds_a_carry(Value x, Value scan) {
  std::vector<NodeId> nexts;
  for (const ir::Carry& carry : carries_of(scan.node())) nexts.push_back(carry.next);
  return ancestors_inside(x.graph(), nexts, scan.operand(0)).contains(x.id());
}

// Whether taking x out of the loop takes a product with it.
bool ends_in_product(Value x, Value scan) {
  return std::ranges::any_of(ancestors_inside(x.graph(), {x.id()}, scan.operand(0)), [&](NodeId id) {
    return x.graph()[id].is("contract") && !feeds_a_carry(x.graph()[id], scan);
  });
}

Replacement sink_stack(Value root, const Readers& /*readers*/) {
  if (!root.is("stack")) return std::nullopt;
  const Value scan = root.operand(0);
  const Value loop = scan.operand(0);
  const Value x = root.operand(1);
  if (!is_inside(x, loop)) return broadcast(unsqueeze(x, ir::step_axis(x.shape())), root.shape());
  if (x.is("step")) return x.operand(1);
  if (!takes_step_axis(x) || (x.op().form != Form::view && !ends_in_product(x, scan))) return std::nullopt;
  root.graph().origin = x.node().origin;
  return for_all_steps(x, loop, [&](Value operand) { return stack(scan, operand); });
}

// A weight's gradient becomes one product that also sums over the steps.
Replacement sink_total(Value root, const Readers& readers) {
  if (!root.is("total")) return std::nullopt;
  const Value scan = root.operand(0);
  const Value x = root.operand(1);
  if (!is_inside(x, scan.operand(0))) return x * static_cast<double>(ir::step_count(scan.operand(0).node()));
  if (x.is("contract") || x.is("sum")) {
    root.graph().origin = x.node().origin;
    return for_all_steps(
        x, scan.operand(0), [&](Value operand) { return stack(scan, operand); }, true);
  }
  // A batch of terms is most likely stacked for a product as well.
  if (x.is_batched()) return squeeze(sum(stack(scan, x), {1}), {1});
  const bool is_linear = x.op().form == Form::view || x.is("concat") || (x.is("add") && readers.single(x));
  if (!is_linear) return std::nullopt;
  Values totals;
  for (const Value operand : x.operands()) totals.push_back(total(scan, operand));
  return root.graph().copy(x.node(), totals);
}

}  // namespace

int move_out_of_loops(Graph& graph) { return rewrite(graph, {hoist_product, sink_stack, sink_total}); }

}  // namespace ingot::passes
