#include "passes/graph/rewrite.hpp"

#include <utility>

#include "ir/graph/schedule.hpp"

namespace ingot::passes {
namespace {

std::vector<NodeId> distinct_operands(const Node& node) {
  std::vector<NodeId> ids = node.operands;
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Replacement first_match(Value root, const Readers& readers, std::initializer_list<Rule> rules) {
  for (const Rule& rule : rules) {
    const Replacement replacement = rule(root, readers);
    if (!replacement) continue;
    if (replacement->type() != root.type()) {
      throw std::logic_error(fmt::format("a rewrite changed the type of a {} from {} to {}", root.op().name,
                                         to_string(root.type()), to_string(replacement->type())));
    }
    return replacement;
  }
  return std::nullopt;
}

}  // namespace

void Readers::count() const {
  const Graph& graph = *std::exchange(graph_, nullptr);
  counts_.resize(size_);
  for (NodeId id = 0; id < size_; ++id) {
    const auto& operands = graph.node(id).operands;
    if (operands.size() == 1 || (operands.size() == 2 && operands[0] != operands[1])) {
      for (const NodeId operand : operands) ++counts_[operand];
      continue;
    }
    for (const NodeId operand : distinct_operands(graph.node(id))) ++counts_[operand];
  }
  for (const Result& result : graph.results) ++counts_[result.node];
}

void Readers::add(Value x, int count) {
  if (graph_ != nullptr) this->count();
  counts_.resize(x.graph().size());
  counts_[x.id()] += count;
}

int rewrite(Graph& graph, std::initializer_list<Rule> rules) {
  const Readers old_readers(graph);
  const NodeId size = graph.size();

  // Most sweeps find nothing, and need not rebuild the graph. What a rule builds here is dropped.
  NodeId first = 0;
  while (first < size && !first_match(graph[first], old_readers, rules)) ++first;
  if (first == size) return 0;

  Graph next;
  Readers readers(next);
  Values images(size);
  int rewrites = 0;
  for (NodeId id = 0; id < size; ++id) {
    const int count = old_readers.of(id);  // asked first, while the old graph is whole
    const Value copy = next.take_over(graph, id, images);
    readers.add(copy, count);
    if (id >= first) next.origin = copy.node().origin;
    const Replacement replacement = id < first ? std::nullopt : first_match(copy, readers, rules);
    images[id] = replacement.value_or(copy);
    if (!replacement) continue;
    ++rewrites;
    readers.add(*replacement, readers.of(copy) - (replacement->id() < copy.id() ? 1 : 0));
  }
  next.results = graph.results;
  for (Result& result : next.results) result.node = images[result.node].id();
  graph = std::move(next);
  return rewrites;
}

Value with_operands(Value model, const Values& operands, const Shape& shape) {
  Node node = model.node();
  node.type.shape = shape;
  return model.graph().copy(node, operands);
}

Value with_attributes(Value model, Attributes attributes) {
  Node node = model.node();
  node.attributes = std::move(attributes);
  return model.graph().copy(node, model.operands());
}

Value through_views(Value x, const Values& views) {
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    Node node = view->node();
    node.type.dtype = x.dtype();
    x = x.graph().copy(node, {x});
  }
  return x;
}

Region::Region(Value root, const Readers& readers) {
  constexpr std::size_t largest = 32;  // more than any composite has, and it keeps a sweep linear
  std::map<NodeId, int, std::greater<>> reached{{root.id(), readers.of(root)}};
  for (const auto& [id, inside_readers] : reached) {
    const Value x = root.graph()[id];
    if (splat_of(x)) continue;
    const bool exclusive = inside_readers == readers.of(x);
    if (exclusive && x.form() == Form::elementwise && members_.size() < largest) {
      members_.push_back(x);
      for (const NodeId operand : distinct_operands(x.node())) ++reached[operand];
    } else {
      leaves_.push_back(x);
      if (exclusive) exclusive_.push_back(x);
    }
  }
}

Value Region::rebuild(const Shape& shape, const std::function<Value(Value)>& replace) const {
  std::map<NodeId, Value> images;
  for (auto leaf = leaves_.rbegin(); leaf != leaves_.rend(); ++leaf) images[leaf->id()] = replace(*leaf);
  for (auto member = members_.rbegin(); member != members_.rend(); ++member) {
    Values operands;
    for (const Value x : member->operands()) {
      const auto number = splat_of(x);
      operands.push_back(number ? splat(x.graph(), {x.dtype(), shape}, *number) : images.at(x.id()));
    }
    images[member->id()] = with_operands(*member, operands, shape);
  }
  return images.at(members_.front().id());
}

std::vector<std::string> parameters_of(Value x) {
  std::vector<std::string> names;
  const std::vector<bool> reached = ancestors(x.graph(), {x.id()});
  for (NodeId id = 0; id <= x.id(); ++id) {
    const Value source = x.graph()[id];
    if (reached[id] && source.is_argument(Role::param)) names.push_back(source.as<attr::Argument>().name);
  }
  return names;
}

Layout likely_layout(Value x) {
  Values views;
  for (; x.form() == Form::view; x = x.operand(0)) views.push_back(x);
  Layout layout = Layout::dense(x.shape());
  for (auto view = views.rbegin(); view != views.rend(); ++view)
    layout = layout_of_view(*view, layout).value_or(Layout::dense(view->shape()));
  return layout;
}

}  // namespace ingot::passes
