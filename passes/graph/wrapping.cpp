#include "passes/graph/wrapping.hpp"

#include "ir/graph/schedule.hpp"
#include "passes/graph/ranges.hpp"

namespace ingot::passes {

std::vector<Error> wrapping_products(Graph graph) {
  const std::vector<bool> live = ancestors(graph, result_nodes(graph));
  std::vector<Error> warnings;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (!live[id] || !is_integer(x.dtype()) || !x.is(OpId::mul, OpId::matmul, OpId::contract)) continue;
    const Range room = range_of(x.dtype()), a = range_of(x.operand(0)), b = range_of(x.operand(1));
    const auto is_bounded = [&](Range factor) {
      return factor.high < room.high && (factor.low > room.low || room.low == 0);
    };
    if (!is_bounded(a) || !is_bounded(b) || (a * b).is_within(room) ||
        std::ranges::none_of(x.operands(), is_clamped))
      continue;
    const Origin& origin = *x.node().origin;
    warnings.emplace_back(
        fmt::format(
            "node '{}' can wrap: its factors lie in [{:.0f}, {:.0f}] and [{:.0f}, {:.0f}], and {} holds only "
            "{:.0f} to {:.0f}; multiply in a wider dtype",
            origin.name, a.low, a.high, b.low, b.high, name_of(x.dtype()), room.low, room.high),
        origin.location);
  }
  return warnings;
}

}  // namespace ingot::passes
