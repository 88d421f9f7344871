#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "passes/inference.hpp"
#include "passes/lower/phases.hpp"
#include "passes/ranges.hpp"
#include "passes/rewrite.hpp"

namespace ingot::passes {
namespace {

std::vector<std::string> parameters_of(Value x) {
  std::vector<std::string> names;
  const std::vector<bool> reached = ancestors(x.graph(), {x.id()});
  for (NodeId id = 0; id < x.id(); ++id) {
    const ir::Attributes& attributes = x.graph().node(id).attributes;
    if (reached[id] && attributes.role == ir::Role::param) names.push_back(attributes.text);
  }
  return names;
}

// NaN is among them, as it fails both comparisons.
Value count_misfits(Value conversion) {
  const auto [least, beyond] = ir::with_element_type(conversion.dtype(), [](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return std::pair(static_cast<double>(Limits::lowest()), std::ldexp(1.0, Limits::digits));
  });
  const Value whole = ir::elementwise("trunc", {conversion.operand(0)});
  // A float may lack the digits for the largest integer, so that a clamp to it lets the next one through.
  const double most = ir::Number::from_real(beyond - 1, whole.dtype()).real();
  const bool is_clamped = range_of(whole).high <= most;
  const Value fits = is_clamped ? whole >= least : (whole >= least) & (whole < beyond);
  return reshape(sum(cast(~fits, DType::i64), ir::all_axes(whole.rank())), {});
}

}  // namespace

SaturationCounts count_saturation(Graph graph) {
  const std::vector<bool> prepared = depends_on_parameters_alone(graph);
  std::vector<ir::WeightCast> casts;
  graph.results.clear();
  for (NodeId id = 0; id < std::ssize(prepared); ++id) {
    const Value x = graph[id];
    if (!prepared[id] || !x.is("cast") || !ir::is_integer(x.dtype()) || !ir::is_real(x.operand(0).dtype()))
      continue;
    const std::vector<std::string> parameters = parameters_of(x);
    if (parameters.empty()) continue;
    graph.origin = x.node().origin;
    graph.results.push_back({ir::Role::saturation, fmt::format("misfits[{}]", casts.size()),
                             count_misfits(x).id(), ir::Inference::prepare});
    casts.push_back({fmt::format("{}", fmt::join(parameters, ", ")), graph.origin->name});
  }
  return {without_dead_nodes(graph), casts};
}

}  // namespace ingot::passes
