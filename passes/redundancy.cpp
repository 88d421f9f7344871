// Work that need not be done twice, or at run time.
#include <unordered_map>

#include "ir/evaluate.hpp"
#include "ir/limits.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

std::int64_t hash_of(const ir::Node& node) {
  std::int64_t hash = scalar::hash(node.op->name) ^ scalar::hash(node.attributes.text);
  const auto mix = [&](std::int64_t x) { hash = scalar::random_bits(hash, x); };
  std::ranges::for_each(node.operands, mix);
  std::ranges::for_each(node.type.shape, mix);
  for (const ir::Number number : node.attributes.numbers) mix(number.integer());
  mix(node.attributes.start);
  return hash;
}

bool are_equal(const ir::Node& a, const ir::Node& b) {
  return a.op == b.op && a.operands == b.operands && a.type == b.type && a.attributes == b.attributes;
}

Replacement evaluated(const ir::Node& node, const std::vector<ir::Tensor>& operands, Value root) {
  std::vector<const ir::Tensor*> pointers;
  pointers.reserve(operands.size());
  for (const ir::Tensor& operand : operands) pointers.push_back(&operand);
  try {
    std::vector<ir::Number> elements = evaluate(node, pointers, {}).elements;
    if (std::ranges::count(elements, elements.front()) == std::ssize(elements)) elements.resize(1);
    return root.graph().add("constant", {}, root.type(), {.numbers = elements});
  } catch (const ir::Error&) {
    return std::nullopt;  // a failing check is for the run to report
  }
}

// Splats fold whatever their shape, as one element does for all.
Replacement fold_splats(Value root, const Readers& /*readers*/) {
  if (root.op().form == Form::view) {
    const auto number = splat_of(root);
    return number ? Replacement(splat(root.graph(), root.type(), *number)) : std::nullopt;
  }
  if (root.op().form != Form::elementwise) return std::nullopt;
  std::vector<ir::Tensor> scalars;
  for (Index i = 0; i < root.arity(); ++i) {
    const auto number = splat_of(root.operand(i));
    if (!number) return std::nullopt;
    scalars.push_back({{root.operand(i).dtype()}, {*number}});
  }
  ir::Node scalar = root.node();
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
        x.arity() > 0 && !x.is_batched() &&
        std::ranges::all_of(x.node().operands, [&](NodeId operand) { return known[operand]; });
    known[id] = follows || x.is("constant");
    candidates += follows ? 1 : 0;
  }
  return std::clamp(ir::limits::all_folded_elements / std::max<Index>(candidates, 1), always_small,
                    ir::limits::folded_elements);
}

// Tables fold as long as the source does not grow for it.
Replacement fold_tables(Value root, Index largest) {
  if (root.arity() == 0 || !root.operand(0).is("constant") || root.is_batched()) return std::nullopt;
  Index written = 0;
  Index work = root.op().form == Form::product ? 1 : 0;
  for (const Value x : root.operands()) {
    if (!x.is("constant") || x.is_batched()) return std::nullopt;
    const Index elements = ir::count(x.shape());
    written += std::ssize(x.attributes().numbers);
    work =
        root.op().form == Form::product ? work * std::min(elements, largest + 1) : std::max(work, elements);
    if (work > largest) return std::nullopt;
  }
  const Index size = ir::count(root.shape());
  if (size == 0 || size > std::min(std::max(written, root.is("broadcast") ? 0 : always_small), largest)) {
    return std::nullopt;
  }
  std::vector<ir::Tensor> tables;
  for (const Value x : root.operands()) tables.push_back(evaluate(x.node(), {}, {}));
  return evaluated(root.node(), tables, root);
}

}  // namespace

int merge_common_subexpressions(Graph& graph) {
  std::unordered_multimap<std::int64_t, NodeId> seen;
  return rewrite(graph, {[&](Value root, const Readers& /*readers*/) -> Replacement {
                   // Two loops, or two carries, are different however alike they start.
                   if (root.is("loop") || root.is("carry")) return std::nullopt;
                   const std::int64_t hash = hash_of(root.node());
                   for (auto [twin, end] = seen.equal_range(hash); twin != end; ++twin) {
                     if (are_equal(root.graph().node(twin->second), root.node()))
                       return root.graph()[twin->second];
                   }
                   seen.emplace(hash, root.id());
                   return std::nullopt;
                 }});
}

int fold_constants(Graph& graph) {
  const Index largest = largest_fold(graph);
  return rewrite(graph, {fold_splats,
                         [&](Value root, const Readers& /*readers*/) { return fold_tables(root, largest); }});
}

}  // namespace ingot::passes
