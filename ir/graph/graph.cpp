#include "ir/graph/graph.hpp"

#include "ir/limits.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

std::vector<NodeId> ids_of(const Values& values) {
  std::vector<NodeId> ids(values.size());
  std::ranges::transform(values, ids.begin(), &Value::id);
  return ids;
}

Node reading_images(Node node, const Values& images) {
  for (NodeId& operand : node.operands) operand = images[operand].id();
  return node;
}

}  // namespace

bool Node::has_fixed_sizes() const {
  bool fixed = is_fixed(type.shape);
  for_each_dim(attributes, [&](const Dim& size) { fixed = fixed && size.is_fixed(); });
  return fixed;
}

std::vector<Symbol> symbols_of(const Graph& graph) {
  std::vector<Symbol> found;
  std::vector<Dim> seen;
  const auto add = [&](const Dim& size) {
    if (size.is_fixed() || contains(seen, size)) return;
    for (const Symbol& symbol : seen.emplace_back(size).symbols()) {
      if (std::ranges::count(found, symbol.name, &Symbol::name) == 0) found.push_back(symbol);
    }
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    std::ranges::for_each(graph.node(id).type.shape, add);
    for_each_dim(graph.node(id).attributes, add);
  }
  for (const Symbol& symbol : std::vector(found)) {
    if (symbol.stands_for) add(*symbol.stands_for);
  }
  std::ranges::sort(found, {}, &Symbol::name);
  return found;
}

Dim batch_of(const Graph& graph, Index max_batch) {
  const std::vector<Symbol> symbols = symbols_of(graph);
  const auto found = std::ranges::find_if(symbols, &Symbol::is_batch);
  return found == symbols.end() ? batch_up_to(max_batch) : Dim(*found);
}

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
  return append({op, ids_of(operands), std::move(type), std::move(attributes), origin});
}

Value Graph::copy(const Node& model, const Values& operands) {
  return append({model.op, ids_of(operands), model.type, model.attributes, model.origin});
}

Value Graph::copy_over(const Node& model, const Values& images) {
  return append(reading_images(model, images));
}

Value Graph::take_over(Graph& source, NodeId id, const Values& images) {
  return append(reading_images(std::move(source.nodes_[id]), images));
}

void Graph::keep_only(const std::vector<bool>& kept) {
  std::vector<NodeId> new_ids(size(), no_node);
  NodeId count = 0;
  for (NodeId id = 0; id < size(); ++id) {
    if (!kept[id]) continue;
    new_ids[id] = count++;
    if (new_ids[id] == id) continue;
    Node& node = nodes_[new_ids[id]] = std::move(nodes_[id]);
    for (NodeId& operand : node.operands) operand = new_ids[operand];
    if (node.loop != no_node) node.loop = new_ids[node.loop];
  }
  nodes_.shorten_to(count);
  for (Result& result : results) result.node = new_ids[result.node];
}

NodeId Graph::parent_of(NodeId loop) const {
  return nodes_[loop].operands.empty() ? no_node : nodes_[loop].operands[0];
}

Value Graph::append(Node node) {
  if (size() == limits::primitives) {
    fail("the graph expands to more than the limit of {} primitives", limits::primitives);
  }
  // An inner loop is opened after the loops around it, so the innermost has the largest id.
  node.loop = no_node;
  for (const NodeId operand : node.operands) node.loop = std::max(node.loop, nodes_[operand].loop);
  if (node.op == OpId::loop) node.loop = size();
  if (node.loop != no_node && form_of(node.op) == Form::loop_exit) node.loop = parent_of(node.loop);
  nodes_.push_back(std::move(node));
  return {*this, size() - 1};
}

}  // namespace ingot::ir
