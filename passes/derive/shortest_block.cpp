// A small net that plays one sample at a time spends most of a call in setting up loops of one pass.
#include "ir/graph/build.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

// With more weights than this, their time outweighs the set-up, and a second layout of them would cost too
// much.
constexpr Index most_weight_bytes = 1 << 20;

bool gains_from_it(const Graph& graph) {
  Index bytes = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    // With one query, attention would have no kernel of its own, and its window would be copied.
    if (graph.node(id).op == OpId::after_ring) return false;
    const auto* argument = std::get_if<attr::Argument>(&graph.node(id).attributes);
    if (argument != nullptr && argument->role == Role::param) bytes += graph.node(id).type.bytes().max();
  }
  return bytes <= most_weight_bytes;
}

std::vector<DerivedEntry> derive_shortcut(const Graph& as_written, CompiledEntry& entry) {
  if (!entry.stream || !gains_from_it(as_written)) return {};
  const auto fix = [&stream = *entry.stream](Dim& size) {
    size = size.substituted(
        [&](const Symbol& s) { return s.name == stream.range ? Dim(stream.period) : Dim(s); });
  };
  Graph graph;
  Values images;
  for (NodeId id = 0; id < as_written.size(); ++id) {
    Node node = as_written.node(id);
    std::ranges::for_each(node.type.shape, fix);
    for_each_dim(node.attributes, fix);
    graph.origin = node.origin;
    const auto* size = std::get_if<attr::Size>(&node.attributes);
    images.push_back(size != nullptr ? size_as_value(graph, node.type, size->size)
                                     : graph.copy_over(node, images));
  }
  graph.results = as_written.results;
  for (Result& result : graph.results) result.node = images[result.node].id();
  return {{{.name = "infer_shortest_block", .is_shortcut = true}, std::move(graph)}};
}

}  // namespace

extern const Pass derive_shortest_block{
    "derive-shortest-block",
    "A small streaming entry gets a second form, of fixed sizes, for blocks of one position.",
    derive_shortcut};

}  // namespace ingot::passes
