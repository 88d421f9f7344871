// A weight that its integer dtype cannot hold would make the shipped net differ from the trained net, so
// `prepare` counts such weights.
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "passes/fuse/phases.hpp"
#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// How many elements the cast's dtype cannot hold. NaN is among them, as it fails every comparison.
Value count_misfits(Value conversion) {
  const auto [least, beyond] = with_element_type(conversion.dtype(), [](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return std::pair(scalar::cast<double>(Limits::lowest()), std::ldexp(1.0, Limits::digits));
  });
  const Value x = conversion.operand(0);
  const Value whole = elementwise(OpId::trunc, {cast(x, widened(x.dtype()))});
  // A float may lack the digits for the largest integer, and round it up. A clamp to that bound then lets the
  // next integer through, which is no misfit.
  const double most = Number::from_real(beyond - 1, whole.dtype()).real();
  const bool is_clamped = range_of(whole).high <= most;
  const Value fits = is_clamped ? whole >= least : (whole >= least) & (whole < beyond);
  return reshape(sum(cast(~fits, DType::i64), all_axes(whole.rank())), {});
}

std::vector<DerivedEntry> derive_counts(const Graph& as_written, CompiledEntry& entry) {
  Graph graph = as_written;
  const std::vector<bool> prepared = depends_on_parameters_alone(graph);
  std::vector<WeightCast>& casts = entry.weight_casts;
  graph.results.clear();
  for (NodeId id = 0; id < std::ssize(prepared); ++id) {
    const Value x = graph[id];
    if (!prepared[id] || !x.is(OpId::cast) || !is_integer(x.dtype()) || !is_float(x.operand(0).dtype()))
      continue;
    if (x.node().origin->is_encoding) continue;  // an encoding checks its own range
    const std::vector<std::string> parameters = parameters_of(x);
    if (parameters.empty()) continue;
    graph.origin = x.node().origin;
    casts.push_back({WeightCast::name_at(casts.size()), fmt::format("{}", fmt::join(parameters, ", ")),
                     graph.origin->name});
    graph.results.push_back({Role::output, casts.back().name, count_misfits(x).id()});
  }
  if (casts.empty()) return {};
  return {{{Signature::prepare, "prepare"}, without_dead_nodes(graph)}};
}

}  // namespace

extern const Pass count_saturation{
    "count-saturation",
    "Has `prepare` count, for each cast of weights to integers, the elements that do not fit.", derive_counts,
    Pass::required};

}  // namespace ingot::passes
