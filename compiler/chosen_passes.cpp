#include "compiler/chosen_passes.hpp"

#include "ir/graph/schedule.hpp"
#include "ir/graph/text.hpp"
#include "passes/fuse/phases.hpp"
#include "passes/manager.hpp"

namespace ingot::compiler {
namespace {

using passes::Level;

std::string print_derived(const passes::Round& derivations, const ir::Graph& graph) {
  ir::CompiledEntry entry;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const auto* argument = std::get_if<ir::attr::Argument>(&graph.node(id).attributes);
    if (argument != nullptr && argument->role == ir::Role::input)
      entry.inputs.push_back({argument->name, graph.node(id).type});
  }
  std::string text;
  for (const passes::Pass* pass : derivations) {
    for (const auto& [function, derived] : passes::Manager().derive(*pass, graph, entry))
      text += fmt::format("// {}\n{}", function.name, to_string(derived));
  }
  return text;
}

}  // namespace

std::string print_after(const passes::Round& chosen, ir::Graph graph) {
  std::map<Level, passes::Round> at;
  for (const passes::Pass* pass : chosen) {
    if (!at.empty() && pass->level() < at.rbegin()->first)
      ir::fail("'{}' works on a higher level than '{}', so it must come first", pass->name,
               at.rbegin()->second[0]->name);
    at[pass->level()].push_back(pass);
  }
  const Level lowest = at.empty() ? Level::graph : at.rbegin()->first;
  if (at.contains(Level::derivation) && lowest != Level::derivation)
    ir::fail("'{}' makes new graphs; give each to a run of its own", at[Level::derivation][0]->name);

  remove_dead_nodes(graph);
  for (const passes::Pass* pass : at[Level::graph]) passes::Manager().run(*pass, graph);
  if (lowest == Level::graph) return to_string(graph);
  if (lowest == Level::derivation) return print_derived(at[Level::derivation], graph);

  passes::Options options;
  for (const passes::Pass* pass : passes::all_passes()) {
    if (pass->level() == Level::graph || !ir::contains(chosen, pass)) options.disabled.insert(pass);
  }
  passes::Manager manager(options);
  manager.run(passes::pipeline().as_written, graph);
  manager.run(passes::pipeline().to_primitives, graph);
  const bool trains =
      std::ranges::any_of(graph.results, [](const ir::Result& result) { return is_gradient(result.role); });
  ir::Kernels kernels = passes::as_functions(
      graph, trains ? passes::Functions::forward_backward : passes::Functions::prepare_and_infer,
      batch_of(graph, 1));
  manager.fuse(kernels);
  if (lowest == Level::kernels) return to_string(kernels);

  const ir::Program program = manager.lower(kernels);
  std::string text;
  for (const ir::Function& function : program.functions)
    text += function.name + ":\n" + to_string(program, function);
  return text;
}

}  // namespace ingot::compiler
