#include "compiler/cli/explain/history.hpp"

#include "ir/op.hpp"

namespace ingot::cli {
namespace {

PassEffect& effect_of(History& history, std::string_view name) {
  const auto known = std::ranges::find(history.passes, name, &PassEffect::name);
  if (known != history.passes.end()) return *known;
  const passes::Pass& pass = *std::ranges::find(passes::all_passes(), name, &passes::Pass::name);
  return history.passes.emplace_back(PassEffect{pass.name, pass.summary});
}

void tally(PassEffect& effect, const ir::Graph& graph, int sign) {
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph.node(id);
    effect.changes[(node.origin->is_gradient ? "grad " : "") + node.origin->name][node.op->name] += sign;
  }
}

void drop_unchanged(PassEffect& effect) {
  for (auto& [node, ops] : effect.changes) std::erase_if(ops, [](const auto& op) { return op.second == 0; });
  std::erase_if(effect.changes, [](const auto& node) { return node.second.empty(); });
}

History trace(const ir::Module& module, std::size_t entry, const passes::Options& passes, bool training) {
  History history{training};
  compiler::CompileOptions options = {.passes = passes,
                                      .inference = !training,
                                      .separate = training,
                                      .fused = training,
                                      .only_entry = module.entries[entry].name};
  options.before_passes = [&](const ir::Graph& graph) { history.rewritten = graph; };
  options.passes.observe = [&](std::string_view pass, int rewrites, const ir::Graph& graph) {
    if (passes.observe) passes.observe(pass, rewrites, graph);
    PassEffect& effect = effect_of(history, pass);
    tally(effect, history.rewritten, -1);
    tally(effect, graph, +1);
    drop_unchanged(effect);
    history.rewritten = graph;
  };
  auto [compiled, counts] = compiler::compile(module, options);
  for (const passes::Pass& pass : passes::all_passes()) {
    const int rewrites = counts[entry][std::string(pass.name)];
    if (rewrites > 0) effect_of(history, pass.name).rewrites = rewrites;
  }
  history.programs = std::move(compiled.entries[entry].programs);
  return history;
}

}  // namespace

std::vector<History> trace_passes(const ir::Module& module, std::size_t entry,
                                  const passes::Options& options) {
  std::vector<History> histories = {trace(module, entry, options, false)};
  if (module.entries[entry].loss) histories.push_back(trace(module, entry, options, true));
  return histories;
}

}  // namespace ingot::cli
