// Work that does not depend on a carry leaves its loop, and is done for all steps at once.

#include "ir/graph/loop.hpp"
#include "ir/graph/mapping.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

bool is_inside(Value x, Value loop) { return x.node().loop == loop.id(); }

// Whether the op means the same with one more axis.
bool takes_step_axis(Value x) {
  const Form form = x.form();
  // The new axis goes after the batch, which a view that moves or merges that would displace.
  if (form == Form::view && !x.is(OpId::broadcast, OpId::slice) &&
      x.is_batched() != x.operand(0).is_batched())
    return false;
  return form == Form::elementwise || form == Form::reduction || form == Form::concat ||
         form == Form::gather || (form == Form::view && !x.is(OpId::window, OpId::relabel)) ||
         x.is(OpId::contract);
}

// All of x's values in `loop` as a sequence, or their sum. `sequence_of` gives the sequence of an operand.
Value for_all_steps(Value x, Value loop, const std::function<Value(Value)>& sequence_of,
                    bool summed = false) {
  Values instances;
  for (const Value operand : x.operands())
    instances.push_back(is_inside(operand, loop) ? sequence_of(operand) : Value{});
  if (!summed) return map_node(x, step_count(loop.node()), instances);

  const auto [sequences, axis] = map_operands(x, step_count(loop.node()), instances);
  Axes axes{axis};
  for (const Index other : x.axes()) axes.push_back(other >= axis ? other + 1 : other);
  return squeeze(
      x.is(OpId::sum) ? sum(sequences[0], axes) : contract(sequences[0], sequences[1], axes, x.dtype()),
      {axis});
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

// The bytes that x takes for one row of the batch. A broadcast takes those of what it repeats.
Index stored_bytes(Value x) { return (x.is(OpId::broadcast) ? x.operand(0) : x).type().bytes().at(1); }

// Whether the product reads weights that are the same in each step, and no smaller than what they meet. Only
// then is it faster over all steps at once, which reads them once.
bool rereads_weights(Value x, Value loop) {
  if (!x.is(OpId::contract) || is_inside(x.operand(0), loop) == is_inside(x.operand(1), loop)) return false;
  const Index weights = is_inside(x.operand(0), loop) ? 1 : 0;
  return stored_bytes(x.operand(weights)) >= stored_bytes(x.operand(1 - weights));
}

// Whether each of `values` is small enough to store for all steps, as it must be if it leaves its loop. The
// measure is the largest tensor that the loop's `members` read from outside, or `result_bytes` if that is
// more.
bool fit_as_sequences(const Values& values, Value loop, const std::set<NodeId>& members, Index result_bytes) {
  constexpr Index always_affordable = Index{1} << 20;
  // An LSTM's gates are four times its state, which may be wider than its input.
  constexpr Index most_growth = 16;
  Index largest = result_bytes;
  for (const NodeId id : members) {
    for (const Value operand : loop.graph()[id].operands()) {
      if (operand.node().loop < loop.id()) largest = std::max(largest, stored_bytes(operand));
    }
  }
  const Index per_step = std::max(always_affordable, most_growth * largest) / step_count(loop.node()).max();
  return std::ranges::all_of(values, [&](Value x) { return stored_bytes(x) <= per_step; });
}

// Elementwise work moves only with a product that needs it: alone, it is cheaper to do while its operands are
// hot. An outer product is such work.
Replacement hoist_product(Value root) {
  if (!root.is(OpId::contract) || root.axes().empty() || root.node().loop == no_node) return std::nullopt;
  Graph& graph = root.graph();
  const Value loop = graph[root.node().loop];
  if (is_limited(loop.node())) return std::nullopt;
  const std::set<NodeId> members = ancestors_inside(graph, {root.id()}, loop);
  Values needed;
  for (const NodeId id : members) needed.push_back(graph[id]);
  if (!std::ranges::all_of(needed, [](Value x) { return x.is(OpId::step) || takes_step_axis(x); }) ||
      !fit_as_sequences(needed, loop, members, 0)) {
    return std::nullopt;
  }
  const auto is_no_larger = [&](Value x) {
    return is_inside(x, loop) && stored_bytes(root) <= stored_bytes(x);
  };
  if (!rereads_weights(root, loop) && std::ranges::none_of(root.operands(), is_no_larger))
    return std::nullopt;

  std::map<NodeId, Value> sequences;
  for (const Value x : needed) {
    graph.origin = x.node().origin;
    sequences[x.id()] = x.is(OpId::step)
                            ? x.operand(1)
                            : for_all_steps(x, loop, [&](Value y) { return sequences.at(y.id()); });
  }
  return step(loop, sequences.at(root.id()));
}

// The nodes in a loop that its next carries, or any of `others`, depend on.
std::set<NodeId> behind_carries(Value scan, const Values& others = {}) {
  std::vector<NodeId> roots;
  for (const Carry& carry : carries_of(scan.node())) roots.push_back(carry.next);
  for (const Value x : others) roots.push_back(x.id());
  return ancestors_inside(scan.graph(), roots, scan.operand(0));
}

// The values that would be stacked if x were computed after the loop, together with the products behind it
// that gain from the move. Empty if there are no such products.
Values sequences_to_sink(Value x, Value scan) {
  Graph& graph = x.graph();
  const Value loop = scan.operand(0);
  const std::set<NodeId> recurrent = behind_carries(scan);
  std::set<NodeId> leaving;
  Values sequences;
  for (const NodeId id : ancestors_inside(graph, {x.id()}, loop)) {
    const Value member = graph[id];
    const auto leaves = [&](NodeId operand) { return leaving.contains(operand); };
    if (recurrent.contains(id) || !takes_step_axis(member)) continue;
    if (!rereads_weights(member, loop) && std::ranges::none_of(member.node().operands, leaves)) continue;
    leaving.insert(id);
    for (const Value operand : member.operands()) {
      if (is_inside(operand, loop)) sequences.push_back(operand);
    }
  }
  return leaving.contains(x.id()) ? sequences : Values{};
}

// Whether the values may be stacked so that what `exit` takes out of the loop is computed after it.
bool may_stack(const Values& values, Value exit) {
  const Value scan = exit.operand(0);
  return fit_as_sequences(values, scan.operand(0), behind_carries(scan, values), stored_bytes(exit));
}

Replacement sink_stack(Value root) {
  if (!root.is(OpId::stack)) return std::nullopt;
  const Value scan = root.operand(0);
  const Value loop = scan.operand(0);
  const Value x = root.operand(1);
  if (!is_inside(x, loop)) return broadcast(unsqueeze(x, step_axis(x.shape())), root.shape());
  if (x.is(OpId::step)) return x.operand(1);
  if (!takes_step_axis(x)) return std::nullopt;
  // Work must stay in a limited loop, whose steps may not be taken. So must a view, except in a branch: its
  // stack would need the skipped steps cleared.
  if (is_limited(loop.node()) && (x.form() != Form::view || step_count(loop.node()) != 1))
    return std::nullopt;
  const Values sequences = x.form() == Form::view ? x.operands() : sequences_to_sink(x, scan);
  const bool grows = x.form() != Form::view || x.is(OpId::slice);
  if (sequences.empty() || (grows && !may_stack(sequences, root))) return std::nullopt;
  root.graph().origin = x.node().origin;
  return for_all_steps(x, loop, [&](Value operand) { return stack(scan, operand); });
}

// A weight's gradient becomes one product that also sums over the steps.
Replacement sink_total(Value root, const Readers& readers) {
  if (!root.is(OpId::total)) return std::nullopt;
  const Value scan = root.operand(0);
  const Value loop = scan.operand(0);
  const Value x = root.operand(1);
  if (is_limited(loop.node())) return std::nullopt;
  if (!is_inside(x, loop)) return x * size_as_value(x.graph(), x.type(), step_count(loop.node()));
  if (x.is(OpId::contract, OpId::sum)) {
    Values varying = x.operands();
    std::erase_if(varying, [&](Value operand) { return !is_inside(operand, loop); });
    if (!may_stack(varying, root)) return std::nullopt;
    root.graph().origin = x.node().origin;
    return for_all_steps(
        x, loop, [&](Value operand) { return stack(scan, operand); }, true);
  }
  // A batch of terms is most likely stacked for a product as well.
  if (x.is_batched())
    return may_stack({x}, root) ? Replacement(squeeze(sum(stack(scan, x), {1}), {1})) : std::nullopt;
  const bool is_linear =
      x.form() == Form::view || x.is(OpId::concat) || (x.is(OpId::add) && readers.single(x));
  if (!is_linear) return std::nullopt;
  Values totals;
  for (const Value operand : x.operands()) totals.push_back(total(scan, operand));
  return root.graph().copy(x.node(), totals);
}

}  // namespace

extern const Pass move_out_of_loops{"move-out-of-loops",
                                    "A product in a `scan` that needs no carry becomes one product for all "
                                    "steps, before or after the loop. So does a weight's gradient.",
                                    &sweep<hoist_product, sink_stack, sink_total>};

}  // namespace ingot::passes
