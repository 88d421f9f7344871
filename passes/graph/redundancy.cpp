// Work that need not be done twice, or at run time.
#include "ir/graph/evaluate.hpp"
#include "ir/limits.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

std::int64_t hash_of(const Node& node) {
  auto hash = static_cast<std::int64_t>(node.op);
  const auto mix = [&](std::int64_t x) { hash = scalar::random_bits(hash, x); };
  std::ranges::for_each(node.operands, mix);
  for (const Dim& size : node.type.shape) mix(size.constant_term());
  // These are the fields in which many nodes may differ that are otherwise alike.
  const Overloaded mix_field{[&](Index number) { mix(number); },
                             [&](const Dim& size) { mix(size.constant_term()); },
                             [&](const std::string& text) { mix(scalar::hash(text)); },
                             [&](const std::vector<Number>& numbers) {
                               for (const Number number : numbers) mix(number.integer());
                             },
                             [](const auto& /*other*/) {}};
  for_each_field(node.attributes, [&](std::string_view /*name*/, const auto& field) { mix_field(field); });
  return hash;
}

bool are_equal(const Node& a, const Node& b) {
  return a.op == b.op && a.operands == b.operands && a.type == b.type && a.attributes == b.attributes;
}

Replacement evaluated(const Node& node, const std::vector<Tensor>& operands, Value root) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(operands.size());
  for (const Tensor& operand : operands) pointers.push_back(&operand);
  try {
    std::vector<Number> elements = evaluate(node, pointers, {}).elements;
    if (std::ranges::count(elements, elements.front()) == std::ssize(elements)) elements.resize(1);
    return root.graph().add(OpId::constant, {}, root.type(), attr::Constant{elements});
  } catch (const Error&) {
    return std::nullopt;  // a failing check is for the run to report
  }
}

// An op on splats is a splat, so one element is evaluated, whatever the shape.
Replacement fold_splats(Value root) {
  if (root.is(OpId::positions) && count(root.shape()) == 1) return splat(root.graph(), root.type(), Number{});
  if (root.form() == Form::view) {
    const auto number = splat_of(root);
    return number ? Replacement(splat(root.graph(), root.type(), *number)) : std::nullopt;
  }
  if (root.form() != Form::elementwise) return std::nullopt;
  std::vector<Tensor> scalars;
  for (Index i = 0; i < root.arity(); ++i) {
    const auto number = splat_of(root.operand(i));
    if (!number) return std::nullopt;
    scalars.push_back({{root.operand(i).dtype()}, {*number}});
  }
  Node scalar = root.node();
  scalar.type.shape.clear();
  return evaluated(scalar, scalars, root);
}

constexpr Index always_small = 64;

// The nodes that depend on constants alone share one allowance, so that folding stays cheap in any graph.
Index largest_fold(Graph& graph) {
  std::vector<bool> known(graph.size());
  Index candidates = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    const bool follows =
        x.arity() > 0 && x.node().has_fixed_sizes() &&
        std::ranges::all_of(x.node().operands, [&](NodeId operand) { return known[operand]; });
    known[id] = follows || x.is(OpId::constant);
    candidates += follows ? 1 : 0;
  }
  return std::clamp(limits::all_folded_elements / std::max<Index>(candidates, 1), always_small,
                    limits::folded_elements);
}

// Such a cast decodes quantised weights, which products would rather take as they are.
bool widens_matrix(Value x) {
  return x.is(OpId::cast) && is_byte(x.operand(0).dtype()) && without_units(x.shape()).size() > 1;
}

// An op on tables of constants folds as long as the generated source does not grow by that.
Replacement fold_tables(Value root, Index largest) {
  if (root.arity() == 0 || !root.operand(0).is(OpId::constant) || !root.node().has_fixed_sizes() ||
      widens_matrix(root))
    return std::nullopt;
  Index written = 0;
  Index work = root.form() == Form::product ? 1 : 0;
  for (const Value x : root.operands()) {
    if (!x.is(OpId::constant) || !x.is_fixed()) return std::nullopt;
    const Index elements = count(x.shape()).fixed();
    written += std::ssize(x.as<attr::Constant>().elements);
    work = root.form() == Form::product ? work * std::min(elements, largest + 1) : std::max(work, elements);
    if (work > largest) return std::nullopt;
  }
  const Index size = count(root.shape()).fixed();
  if (size == 0 || size > std::min(std::max(written, root.is(OpId::broadcast) ? 0 : always_small), largest)) {
    return std::nullopt;
  }
  std::vector<Tensor> tables;
  for (const Value x : root.operands()) tables.push_back(evaluate(x.node(), {}, {}));
  return evaluated(root.node(), tables, root);
}

// The nodes seen so far. The table is flat, as a map of a long graph's nodes misses the cache on each search.
class Twins {
 public:
  explicit Twins(NodeId most_nodes) : slots_(std::size_t{2} * most_nodes) {}

  // An earlier node that equals x. If there is none, x is kept.
  Replacement of(Value x) {
    // Two loops, or two carries, are different however alike they start.
    if (x.is(OpId::loop, OpId::carry)) return std::nullopt;
    const auto hash = static_cast<std::uint32_t>(hash_of(x.node()));
    std::size_t at = hash % slots_.size();
    for (; slots_[at].node != no_node; at = (at + 1) % slots_.size()) {
      const Value earlier = x.graph()[slots_[at].node];
      if (slots_[at].hash == hash && are_equal(earlier.node(), x.node())) return earlier;
    }
    slots_[at] = {hash, x.id()};
    return std::nullopt;
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    NodeId node = no_node;
  };
  std::vector<Slot> slots_;
};

int merge_twins(Graph& graph) {
  Twins twins(graph.size());
  return rewrite(graph, {[&](Value root) { return twins.of(root); }});
}

int fold(Graph& graph) {
  const Index largest = largest_fold(graph);
  return rewrite(graph, {fold_splats, [&](Value root) { return fold_tables(root, largest); }});
}

}  // namespace

extern const Pass merge_common_subexpressions{"merge-common-subexpressions", "Computes equal nodes once.",
                                              merge_twins};

extern const Pass fold_constants{"fold-constants", "Computes what depends on constants alone.", fold};

}  // namespace ingot::passes
