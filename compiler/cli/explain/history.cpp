#include "compiler/cli/explain/history.hpp"

#include "ir/ops/op.hpp"

namespace ingot::cli {
namespace {

PassEffect& effect_of(History& history, const passes::Pass* pass) {
  const auto known = std::ranges::find(history.passes, pass, &PassEffect::pass);
  return known != history.passes.end() ? *known : history.passes.emplace_back(PassEffect{pass});
}

void tally(PassEffect& effect, const ir::Graph& graph, int sign) {
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph.node(id);
    effect.changes[(node.origin->is_gradient ? "grad " : "") + node.origin->name][row_of(node.op).name] +=
        sign;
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
  options.passes.observe = [&](const passes::Pass& pass, int rewrites, const ir::Graph& graph) {
    if (passes.observe) passes.observe(pass, rewrites, graph);
    PassEffect& effect = effect_of(history, &pass);
    tally(effect, history.rewritten, -1);
    tally(effect, graph, +1);
    drop_unchanged(effect);
    history.rewritten = graph;
  };
  auto [compiled, counts] = compiler::compile(module, options);
  for (const passes::Pass* pass : passes::all_passes()) {
    const int rewrites = counts[entry][pass];
    if (rewrites > 0) effect_of(history, pass).rewrites = rewrites;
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
