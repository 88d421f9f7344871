#include "ir/graph/evaluate.hpp"

#include "ir/graph/build.hpp"
#include "ir/graph/loop.hpp"
#include "ir/graph/schedule.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

Tensor read_through(const Tensor& source, const Type& type, const Layout& layout) {
  Tensor result{type};
  result.elements.reserve(count(type.shape).fixed());
  for_each_position(type.shape, {layout},
                    [&](const Index* at) { result.elements.push_back(source.elements[at[0]]); });
  return result;
}

Tensor evaluate_elementwise(const Op& op, const Evaluation& e) {
  Tensor result = Tensor::zeros(e.type);
  const bool on_reals = is_float(e.operands.back()->type.dtype);
  for (Index i = 0; i < std::ssize(result.elements); ++i) {
    Reals reals{};
    Integers integers{};
    for (std::size_t k = 0; k < e.operands.size(); ++k) {
      reals[k] = e.operands[k]->as_double(i);
      integers[k] = e.operands[k]->elements[i].integer();
    }
    result.elements[i] = on_reals ? Number::from_real(op.on_reals(reals), e.type.dtype)
                                  : Number::from_integer(op.on_integers(integers), e.type.dtype);
  }
  return result;
}

// Where step number `index` lies in a sequence.
Layout step_layout(const Tensor& sequence, Index axis, Index index) {
  Layout layout = sequence.layout();
  layout.offset = layout.strides[axis] * index;
  layout.strides.erase(layout.strides.begin() + axis);
  return layout;
}

class Interpreter {
 public:
  Interpreter(const Graph& graph, const Environment& environment)
      : graph_(graph), environment_(environment), values_(graph.size()), readers_(graph.size()) {
    const std::vector<bool> needed = ancestors(graph, result_nodes(graph));
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!needed[id] || is_step_number(graph.node(id))) continue;
      for (const NodeId operand : graph.node(id).operands) ++readers_[operand];
    }
    for (const Result& result : graph.results) ++readers_[result.node];
  }

  std::vector<Tensor> results() {
    run(schedule(graph_, result_nodes(graph_)), 0);
    std::vector<Tensor> found;
    found.reserve(graph_.results.size());
    for (const Result& result : graph_.results) found.push_back(values_[result.node]);
    return found;
  }

 private:
  [[nodiscard]] Type concrete(const Type& type) const {
    return {type.dtype, shape_at(type.shape, environment_.dims)};
  }

  // Such a node does without its sequence, which would take gigabytes for a `while` with a high limit.
  [[nodiscard]] bool is_step_number(const Node& node) const {
    return node.op == OpId::step && node.type.shape.empty() &&
           graph_.node(node.operands[1]).op == OpId::positions;
  }

  void run(const Schedule& items, Index step) {
    for (const Item& item : items) {
      const Node& node = graph_.node(item.node);
      if (item.is_loop()) {
        run_loop(item);
      } else if (is_step_number(node)) {
        values_[item.node] = {node.type, {Number::from_integer(step, node.type.dtype)}};
      } else if (node.op == OpId::step) {
        const Tensor& sequence = values_[node.operands[1]];
        values_[item.node] = read_through(sequence, concrete(node.type),
                                          step_layout(sequence, step_axis(node.type.shape), step));
      } else if (node.op != OpId::loop && form_of(node.op) != Form::loop_part && readers_[item.node] > 0) {
        run_node(item.node);
      }
    }
  }

  void run_node(NodeId id) {
    const Node& node = graph_.node(id);
    std::vector<const Tensor*> operands;
    operands.reserve(node.operands.size());
    for (const NodeId operand : node.operands) operands.push_back(&values_[operand]);
    values_[id] = evaluate(node, operands, environment_);
    if (node.loop != no_node) return;
    for (const NodeId operand : node.operands) {
      if (--readers_[operand] == 0) values_[operand] = {};
    }
  }

  void run_loop(const Item& item) {
    const Node& loop = graph_.node(graph_.node(item.node).loop);
    const std::vector<Carry> carries = carries_of(graph_.node(item.node));
    for (const Carry& c : carries) values_[c.carry] = values_[graph_.node(c.carry).operands[1]];
    std::vector<Sums> totals;
    for (const NodeId exit : item.exits) {
      const Node& node = graph_.node(exit);
      values_[exit] = Tensor::zeros(concrete(node.type));
      totals.emplace_back(node.op == OpId::total ? values_[exit].type : Type{});
    }

    const Index steps = step_count(loop).at(environment_.dims);
    for (Index i = 0; i < steps; ++i) {
      const Index step = runs_backwards(loop) ? steps - 1 - i : i;
      if (is_limited(loop) && step >= values_[carries[0].carry].elements[0].integer()) {
        if (!runs_backwards(loop)) break;
        continue;
      }
      run(item.body, step);
      for (std::size_t k = 0; k < item.exits.size(); ++k) record_step(item.exits[k], step, totals[k]);
      std::vector<Tensor> nexts;
      nexts.reserve(carries.size());
      for (const Carry& c : carries) nexts.push_back(values_[c.next]);
      for (std::size_t k = 0; k < carries.size(); ++k) values_[carries[k].carry] = std::move(nexts[k]);
    }

    for (std::size_t k = 0; k < item.exits.size(); ++k) {
      const Node& node = graph_.node(item.exits[k]);
      if (node.op == OpId::last) values_[item.exits[k]] = values_[node.operands[1]];
      if (node.op == OpId::total) values_[item.exits[k]] = totals[k].rounded();
    }
  }

  void record_step(NodeId exit, Index step, Sums& total) {
    const Node& node = graph_.node(exit);
    const Tensor& x = values_[node.operands[1]];
    if (node.op == OpId::total) {
      for (Index i = 0; i < std::ssize(x.elements); ++i) total.add(i, x.elements[i]);
    } else if (node.op == OpId::stack) {
      Tensor& sequence = values_[exit];
      for_each_position(
          x.type.shape,
          {step_layout(sequence, step_axis(graph_.node(node.operands[1]).type.shape), step), x.layout()},
          [&](const Index* at) { sequence.elements[at[0]] = x.elements[at[1]]; });
    }
  }

  const Graph& graph_;
  const Environment& environment_;
  std::vector<Tensor> values_;
  std::vector<int> readers_;  // each node's readers that have yet to run, so that dead values are freed
};

}  // namespace

Tensor evaluate(const Node& node, const std::vector<const Tensor*>& operands,
                const Environment& environment) {
  if (!node.has_fixed_sizes()) {
    Node concrete = node;
    concrete.type.shape = shape_at(node.type.shape, environment.dims);
    for_each_dim(concrete.attributes, [&](Dim& size) { size = size.at(environment.dims); });
    return evaluate(concrete, operands, environment);
  }
  const Op& op = row_of(node.op);
  const Type& type = node.type;
  const Evaluation e{node.attributes, type, operands, environment.seed};
  if (op.evaluate != nullptr) return op.evaluate(e);
  if (is_empty(type.shape) && node.op != OpId::argument) return {type};
  if (op.expand != nullptr)
    return evaluate_built(operands, [&](const Values& x) { return op.expand(x[0].graph().copy(node, x)); });
  if (op.node.form == Form::elementwise) return evaluate_elementwise(op, e);
  if (op.node.form == Form::view) {
    const auto layout = op.view({node.attributes, e[0].type.shape, type.shape, e[0].layout()});
    if (!layout) throw std::logic_error("a view of dense memory needs no copy");
    return read_through(e[0], type, *layout);
  }
  if (node.op == OpId::training)
    return {type, {Number::from_integer(environment.training ? 1 : 0, type.dtype)}};
  const auto& [role, name] = e.as<attr::Argument>();
  return environment.argument(role, name);
}

Tensor evaluate_built(const std::vector<const Tensor*>& operands,
                      const std::function<Value(const Values&)>& build) {
  Graph graph;
  Values arguments;
  for (const Tensor* operand : operands)
    arguments.push_back(argument(graph, Role::input, std::to_string(arguments.size()), operand->type));
  graph.results = {{Role::output, "", build(arguments).id()}};
  return evaluate(graph,
                  {[&](Role /*role*/, const std::string& name) { return *operands[std::stoi(name)]; }})[0];
}

std::vector<Tensor> evaluate(const Graph& graph, const Environment& environment) {
  Environment completed = environment;
  completed.dims = with_stand_ins(environment.dims, symbols_of(graph));
  return Interpreter(graph, completed).results();
}

}  // namespace ingot::ir
