#include "ir/graph/gradient.hpp"

#include <map>
#include <unordered_map>

#include "ir/graph/build.hpp"
#include "ir/graph/loop.hpp"
#include "ir/graph/schedule.hpp"
#include "ir/graph/stable_log.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

using Adjoints = std::map<NodeId, Value>;

// The zero for a narrow float is in f32, because gradients are summed.
Value adjoint_or_zero(const Adjoints& adjoints, Value x) {
  const auto found = adjoints.find(x.id());
  return found == adjoints.end() ? splat(x.graph(), {widened(x.dtype()), x.shape()}, Number{})
                                 : found->second;
}

// Moves gradient nodes that were built inside a forward loop into the reverse loop. The forward values that
// they read are stacked by the one loop, and stepped through by the other.
class Transplant {
 public:
  Transplant(Value scan, NodeId first_new, Value reverse)
      : scan_(scan), first_new_(first_new), reverse_(reverse) {
    Graph& graph = scan.graph();
    moved_[scan.operand(0).id()] = reverse;
    for (NodeId id = first_new; id < reverse.id(); ++id) {
      if (!is_inside(id) || is_forward(id)) continue;
      Values operands;
      for (const Value operand : graph[id].operands()) operands.push_back((*this)(operand));
      moved_[id] = graph.copy(graph.node(id), operands);
    }
  }

  Value operator()(Value x) {
    if (!is_inside(x.id())) return x;
    Value& moved = moved_[x.id()];
    if (!moved) moved = step(reverse_, stack(scan_, x));
    return moved;
  }

 private:
  [[nodiscard]] bool is_inside(NodeId id) const {
    const Graph& graph = scan_.graph();
    NodeId loop = graph.node(id).loop;
    while (loop > scan_.node().loop) loop = graph.parent_of(loop);
    return loop == scan_.node().loop;
  }

  // Whether a new node stays where it is, because it lies in or exits from a nested forward loop.
  [[nodiscard]] bool is_forward(NodeId id) const {
    const Node& node = scan_.graph().node(id);
    if (form_of(node.op) == Form::loop_exit) return node.operands[0] < first_new_;
    return node.loop != scan_.node().loop && node.loop < first_new_;
  }

  Value scan_;
  NodeId first_new_;
  Value reverse_;
  std::unordered_map<NodeId, Value> moved_;
};

class ReverseSweep {
 public:
  ReverseSweep(Graph& graph, const Values& wrt, NodeId first)
      : graph_(graph), first_(first), active_(graph.size() - first) {
    for (const Value x : wrt) active_[x.id() - first] = true;
    for (NodeId id = first; id < graph.size(); ++id) {
      const Node& node = graph.node(id);
      // A carry may come to depend on `wrt` in a later step.
      const bool depends =
          graph[id].is(OpId::carry) ||
          std::ranges::any_of(node.operands, [&](NodeId operand) { return is_active(operand); });
      if (depends && is_float(node.type.dtype)) active_[id - first] = true;
    }
  }

  void sweep(const Schedule& items, Adjoints& adjoints) {
    for (auto item = items.rbegin(); item != items.rend(); ++item) {
      if (item->is_loop()) {
        pull_back_loop(*item, adjoints);
      } else if (const auto found = adjoints.find(item->node); found != adjoints.end()) {
        pull_back(graph_[item->node], found->second, adjoints);
      }
    }
  }

 private:
  [[nodiscard]] bool is_active(NodeId id) const { return id >= first_ && active_[id - first_]; }

  void accumulate(Adjoints& adjoints, NodeId id, Value term) {
    if (!term || !is_active(id)) return;
    Value& adjoint = adjoints[id];
    adjoint = adjoint ? adjoint + term : term;
  }

  void build_as_gradient_of(Value x) {
    auto& origin = origins_[x.node().origin.get()];
    if (!origin) {
      origin = std::make_shared<Origin>(*x.node().origin);
      origin->is_gradient = true;
    }
    graph_.origin = origin;
  }

  void pull_back(Value result, Value upstream, Adjoints& adjoints) {
    build_as_gradient_of(result);
    // A logarithm is differentiated in its stable form, straight to the exponent. Not so where the exponent
    // is inactive: the gradient is then wanted for a value between the two, which that form would skip.
    if (const auto stable = stable_log(result); stable && is_active(stable->exponent.id())) {
      const Value stand_in = identity(stable->exponent);
      accumulate(adjoints, stable->exponent.id(),
                 gradients(stable->build(stand_in), upstream, {stand_in})[0]);
      return;
    }
    const Op& op = result.op();
    if (op.gradient == nullptr) {
      if (op.expand != nullptr) pull_back_expansion(result, upstream, adjoints);
      return;
    }
    const auto operand = [&](Index i) { return i < result.arity() ? result.operand(i) : Value{}; };
    // A product's weights get their gradient first. The input is then dead, so its gradient can take its
    // memory.
    for (Index turn = 0; turn < result.arity(); ++turn) {
      const Index i = result.form() == Form::product ? result.arity() - 1 - turn : turn;
      if (!is_active(operand(i).id())) continue;
      accumulate(adjoints, operand(i).id(),
                 op.gradient({result, upstream, i, operand(0), operand(1), operand(2)}));
    }
  }

  void pull_back_expansion(Value result, Value upstream, Adjoints& adjoints) {
    Values stand_ins;  // so that an operand used twice is told apart
    for (const Value operand : result.operands()) stand_ins.push_back(identity(operand));
    const Value expanded = result.op().expand(graph_.copy(result.node(), stand_ins));
    const Values terms = gradients(expanded, upstream, stand_ins);
    for (Index i = 0; i < result.arity(); ++i) accumulate(adjoints, result.operand(i).id(), terms[i]);
  }

  // A step's gradient is built in the forward loop, where the values are, and then moved to a reverse one.
  void pull_back_loop(const Item& item, Adjoints& adjoints) {
    if (std::ranges::none_of(item.exits, [&](NodeId exit) { return adjoints.contains(exit); })) return;
    const Value scan = graph_[item.node];
    const Value loop = scan.operand(0);
    const NodeId first_new = graph_.size();
    build_as_gradient_of(scan);

    Adjoints inside;
    Adjoints after_last_step;
    for (const NodeId id : item.exits) {
      if (!adjoints.contains(id)) continue;
      const Value exit = graph_[id];
      accumulate(exit.is(OpId::last) ? after_last_step : inside, exit.operand(1).id(),
                 exit.is(OpId::stack) ? step(loop, adjoints[id]) : adjoints[id]);
    }
    Values forward_carries;
    Values carries;
    for (const auto& [own, next] : carries_of(scan.node())) {
      if (!is_active(own)) continue;
      forward_carries.push_back(graph_[own]);
      carries.push_back(carry(loop, adjoint_or_zero(after_last_step, graph_[own])));
      accumulate(inside, next, carries.back());
    }
    sweep(item.body, inside);
    build_as_gradient_of(scan);
    Values nexts;
    for (const Value own : forward_carries) nexts.push_back(adjoint_or_zero(inside, own));

    const Value outer = loop.arity() > 0 ? loop.operand(0) : Value{};
    const Value reverse = open_loop(
        graph_, outer, {step_count(loop.node()), !runs_backwards(loop.node()), is_limited(loop.node())});
    Transplant moved(scan, first_new, reverse);
    for (Value& x : carries) x = moved(x);
    for (Value& x : nexts) x = moved(x);
    Values with_limit = carries;
    if (is_limited(loop.node())) {  // the forward limit ends as the number of steps taken
      const Value limit = carry(reverse, last(scan, scan.operand(1)));
      with_limit.insert(with_limit.begin(), limit);
      nexts.insert(nexts.begin(), limit);
    }
    const Value reverse_scan = close_loop(reverse, with_limit, nexts);

    for (std::size_t i = 0; i < carries.size(); ++i) {
      accumulate(adjoints, forward_carries[i].operand(1).id(), last(reverse_scan, carries[i]));
    }
    for (const auto& [id, adjoint] : inside) {
      if (graph_.node(id).loop != loop.id()) {
        accumulate(adjoints, id, total(reverse_scan, moved(adjoint)));
      } else if (graph_[id].is(OpId::step)) {
        accumulate(adjoints, graph_[id].operand(1).id(), stack(reverse_scan, moved(adjoint)));
      }
    }
  }

  Graph& graph_;
  NodeId first_;
  std::vector<bool> active_;  // from `first_`: whether a node depends on `wrt`
  std::unordered_map<const Origin*, std::shared_ptr<Origin>> origins_;
};

}  // namespace

Values gradients(Value y, Value upstream, const Values& wrt) {
  if (wrt.empty()) return {};
  Graph& graph = y.graph();
  const auto origin = graph.origin;

  // Nothing before the first of `wrt` matters, unless a loop that was opened earlier reads it.
  NodeId first = std::ranges::min(wrt, {}, &Value::id).id();
  for (NodeId id = graph.size() - 1; id >= first; --id) {
    if (graph[id].form() == Form::loop_exit) first = std::min(first, graph[id].operand(0).node().loop);
  }

  Adjoints adjoints{{y.id(), upstream}};
  ReverseSweep(graph, wrt, first).sweep(schedule(graph, {y.id()}, first), adjoints);
  graph.origin = origin;
  Values found;
  for (const Value x : wrt) found.push_back(adjoint_or_zero(adjoints, x));
  return found;
}

std::vector<bool> reached_by_gradient(Value y) {
  Graph& graph = y.graph();
  std::vector<NodeId> next_of(graph.size(), no_node);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].is(OpId::scan)) continue;
    for (const auto& [carry, next] : carries_of(graph.node(id))) next_of[carry] = next;
  }
  std::vector<bool> reached(graph.size());
  for (Values pending{y}; !pending.empty();) {
    const Value x = pending.back();
    pending.pop_back();
    if (reached[x.id()] || !is_float(x.dtype())) continue;
    reached[x.id()] = true;
    if (x.is(OpId::carry)) pending.push_back(graph[next_of[x.id()]]);
    const Index differentiable = x.is(OpId::stop_gradient) ? 0 : x.is(OpId::pass_through) ? 1 : x.arity();
    for (Index i = 0; i < differentiable; ++i) pending.push_back(x.operand(i));
  }
  return reached;
}

}  // namespace ingot::ir
