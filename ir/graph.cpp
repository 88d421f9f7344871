#include "ir/graph.hpp"

#include "ir/limits.hpp"
#include "ir/op.hpp"

namespace ingot::ir {

bool Value::is(std::string_view op_name) const { return op().name == op_name; }

Values Value::operands() const {
  Values values;
  values.reserve(node().operands.size());
  for (const NodeId operand : node().operands) values.emplace_back(*graph_, operand);
  return values;
}

Value Graph::add(std::string_view op, const Values& operands, Type type, Attributes attributes) {
  const Op* found = find_op(op);
  if (found == nullptr) throw std::logic_error(fmt::format("no op is named '{}'", op));
  return append({found, {}, std::move(type), std::move(attributes), origin}, operands);
}

Value Graph::copy(const Node& model, const Values& operands) {
  return append({model.op, {}, model.type, model.attributes, model.origin}, operands);
}

NodeId Graph::parent_of(NodeId loop) const {
  return nodes_[loop].operands.empty() ? no_node : nodes_[loop].operands[0];
}

Value Graph::append(Node node, const Values& operands) {
  if (size() == limits::primitives) {
    fail("the graph expands to more than the limit of {} primitives", limits::primitives);
  }
  // An inner loop is opened after the loops around it, so the innermost has the largest id.
  for (const Value operand : operands) {
    node.operands.push_back(operand.id());
    node.loop = std::max(node.loop, nodes_[operand.id()].loop);
  }
  if (node.op->form == Form::loop) node.loop = size();
  if (node.op->form == Form::loop_exit) node.loop = parent_of(nodes_[node.operands[0]].loop);
  nodes_.push_back(std::move(node));
  return {*this, size() - 1};
}

}  // namespace ingot::ir
