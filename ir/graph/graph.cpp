#include "ir/graph/graph.hpp"

#include "ir/limits.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {

Index Value::axis() const {
  return std::visit(
      [](const auto& own) -> Index {
        if constexpr (requires { own.axis; }) return own.axis;
        throw std::logic_error("this op has no axis");
      },
      attributes());
}

Values Value::operands() const {
  Values values;
  values.reserve(node().operands.size());
  for (const NodeId operand : node().operands) values.emplace_back(*graph_, operand);
  return values;
}

Value Graph::add(OpId op, const Values& operands, Type type, Attributes attributes) {
  return append({op, {}, std::move(type), std::move(attributes), origin}, operands);
}

Value Graph::copy(const Node& model, const Values& operands) {
  return append({model.op, {}, model.type, model.attributes, model.origin}, operands);
}

Value Graph::copy_over(const Node& model, const Values& images) {
  Values operands;
  for (const NodeId operand : model.operands) operands.push_back(images[operand]);
  return copy(model, operands);
}

NodeId Graph::parent_of(NodeId loop) const {
  return nodes_[loop].operands.empty() ? no_node : nodes_[loop].operands[0];
}

Value Graph::append(Node node, const Values& operands) {
  if (size() == limits::primitives) {
    fail("the graph expands to more than the limit of {} primitives", limits::primitives);
  }
  // An inner loop is opened after the loops around it, so the innermost has the largest id.
  node.operands.reserve(operands.size());
  for (const Value operand : operands) {
    node.operands.push_back(operand.id());
    node.loop = std::max(node.loop, nodes_[operand.id()].loop);
  }
  if (node.op == OpId::loop) node.loop = size();
  if (node.loop != no_node && form_of(node.op) == Form::loop_exit) node.loop = parent_of(node.loop);
  nodes_.push_back(std::move(node));
  return {*this, size() - 1};
}

}  // namespace ingot::ir
