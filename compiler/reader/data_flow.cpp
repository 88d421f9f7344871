#include "compiler/reader/data_flow.hpp"

#include <algorithm>

#include "ir/graph/evaluate.hpp"
#include "ir/ops/op.hpp"

namespace ingot::compiler {

using ir::NodeId;
using ir::OpId;

DataFlow::DataFlow(const ir::Graph& graph, bool training) : graph_(graph), training_(training) {
  for (NodeId id = 0; id < graph.size(); ++id) facts_.push_back(facts_of(id));
}

bool DataFlow::is_copy_of(NodeId id, const std::string& argument) const {
  const NodeId original = facts_[id].copy_of;
  return original != ir::no_node &&
         std::get<ir::attr::Argument>(graph_.node(original).attributes).name == argument;
}

std::set<std::string> DataFlow::arguments_behind(const std::vector<NodeId>& roots, ir::Role role) const {
  std::set<std::string> names;
  std::vector<bool> reached(graph_.size());
  for (const NodeId root : roots) reached[root] = true;
  for (NodeId id = graph_.size() - 1; id >= 0; --id) {
    if (!reached[id]) continue;
    for (const NodeId source : facts_[id].sources) reached[source] = true;
    const auto* argument = std::get_if<ir::attr::Argument>(&graph_.node(id).attributes);
    if (argument != nullptr && argument->role == role) names.insert(argument->name);
  }
  return names;
}

bool DataFlow::holds(NodeId id, double number) const {
  const std::optional<ir::Number>& constant = facts_[id].constant;
  return constant && constant->as_double(graph_.node(id).type.dtype) == number;
}

// The operand whose elements the node gives unchanged, if there is one.
const NodeId* DataFlow::operand_passed_on(const ir::Node& node) const {
  const OpId op = node.op;
  const NodeId* operands = node.operands.data();
  if (form_of(node.op) == ir::Form::view || op == OpId::identity || op == OpId::stop_gradient)
    return operands;
  if (op == OpId::where && facts_[operands[0]].constant) return operands + (holds(operands[0], 0) ? 2 : 1);
  if (op != OpId::add && op != OpId::sub && op != OpId::mul) return nullptr;
  const double neutral = op == OpId::mul ? 1 : 0;
  if (holds(operands[1], neutral)) return operands;
  return op != OpId::sub && holds(operands[0], neutral) ? operands + 1 : nullptr;
}

std::optional<ir::Number> DataFlow::constant_of(const ir::Node& node) const {
  const OpId op = node.op;
  if (op == OpId::training) return ir::Number::from_integer(training_ ? 1 : 0, node.type.dtype);
  const auto* table = std::get_if<ir::attr::Constant>(&node.attributes);
  if (table != nullptr && table->elements.size() == 1) return table->elements[0];
  if (op == OpId::mul && (holds(node.operands[0], 0) || holds(node.operands[1], 0))) return ir::Number{};
  if (form_of(node.op) != ir::Form::elementwise || op == OpId::checked) return std::nullopt;

  std::vector<ir::Tensor> values;
  for (const NodeId operand : node.operands) {
    const std::optional<ir::Number>& constant = facts_[operand].constant;
    if (!constant) return std::nullopt;
    values.push_back({{graph_.node(operand).type.dtype}, {*constant}});
  }
  std::vector<const ir::Tensor*> operands;
  operands.reserve(values.size());
  for (const ir::Tensor& value : values) operands.push_back(&value);
  ir::Node one_element = node;
  one_element.type.shape.clear();
  return ir::evaluate(one_element, operands, {}).elements[0];
}

DataFlow::Facts DataFlow::facts_of(NodeId id) const {
  const ir::Node& node = graph_.node(id);
  if (node.op == OpId::argument) {
    const ir::Role role = std::get<ir::attr::Argument>(node.attributes).role;
    return {
        .copy_of = id, .from_inputs = role == ir::Role::input, .from_parameters = role == ir::Role::param};
  }
  if (const NodeId* operand = operand_passed_on(node)) {
    Facts facts = facts_[*operand];
    facts.sources = {operand, 1};
    return facts;
  }
  if (const auto constant = constant_of(node)) return {.constant = constant};

  Facts facts{.sources = node.operands};
  // A complex value is stored by joining its two parts.
  if (form_of(node.op) == ir::Form::concat) facts.copy_of = facts_[node.operands[0]].copy_of;
  for (const NodeId operand : node.operands) {
    if (facts_[operand].copy_of != facts.copy_of) facts.copy_of = ir::no_node;
    facts.from_inputs |= facts_[operand].from_inputs;
    facts.from_parameters |= facts_[operand].from_parameters;
  }
  return facts;
}

}  // namespace ingot::compiler
