#include "compiler/pipeline.hpp"

#include "ir/graph/schedule.hpp"
#include "passes/derive/join.hpp"
#include "passes/fuse/phases.hpp"
#include "passes/graph/modes.hpp"
#include "passes/graph/narrowing.hpp"
#include "passes/snapshot/sharing.hpp"

namespace ingot::compiler {
namespace {

using ir::Graph;
using passes::Functions;

std::set<std::string> argument_names(const Graph& graph) {
  std::set<std::string> names;
  const std::vector<bool> live = ancestors(graph, result_nodes(graph));
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const auto* argument = std::get_if<ir::attr::Argument>(&graph.node(id).attributes);
    if (live[id] && argument != nullptr) names.insert(argument->name);
  }
  return names;
}

// An entry's inputs are those that it reaches. The default entry also has those that no entry reaches.
std::vector<ir::Declaration> inputs_of(const ir::Module& module, const ir::Entry& entry) {
  const std::set<std::string> own = argument_names(entry.graph);
  std::set<std::string> reached;
  for (const ir::Entry& other : module.entries) reached.merge(argument_names(other.graph));
  std::vector<ir::Declaration> inputs = module.inputs;
  std::erase_if(inputs, [&](const ir::Declaration& input) {
    const bool wanted = own.contains(input.name) || (input.has_gradient && entry.loss);
    return !wanted && (!entry.name.empty() || reached.contains(input.name));
  });
  return inputs;
}

Graph graph_for_mode(const ir::Module& module, const ir::Entry& entry, bool training) {
  Graph graph = passes::in_mode(entry.graph, training);
  if (module.encoding && !training) passes::narrow_weights(graph, *module.encoding);
  return graph;
}

void add_gradients(Graph& graph, const ir::Module& module, const ir::Entry& entry) {
  const std::set<std::string> wrt(entry.wrt.begin(), entry.wrt.end());
  std::vector<ir::Declaration> params = module.params;
  std::erase_if(params, [&](const ir::Declaration& param) { return !wrt.contains(param.name); });
  std::vector<ir::Declaration> inputs = module.inputs;
  std::erase_if(inputs, [](const ir::Declaration& input) { return !input.has_gradient; });
  passes::differentiate(graph, params, inputs);
}

std::set<std::string> dim_names(const Graph& graph) {
  std::set<std::string> names;
  for (const ir::Symbol& symbol : symbols_of(graph)) {
    if (!symbol.stands_for) names.insert(symbol.name);
  }
  return names;
}

bool uses_seed(const Graph& graph) {
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (graph.node(id).op == ir::OpId::seed) return true;
  }
  return false;
}

// Each derived entry is rewritten alone. It repeats the entry's patterns, so its rewrites are not counted.
void add_derived_entries(ir::Kernels& inference, const Graph& as_written, const ir::Module& module,
                         const CompileOptions& options, passes::Manager& manager,
                         ir::CompiledEntry& compiled) {
  passes::Options quiet{options.passes.optimise, options.passes.disabled};
  quiet.disabled.insert(&passes::find_rows);  // a Program has one meaning for the batch
  for (const passes::Pass* pass : options.derivations) {
    for (passes::DerivedEntry& derived : manager.derive(*pass, as_written, compiled)) {
      derived.function.inputs = reached_inputs(module, derived.graph);
      passes::Manager own(quiet);
      own.run(passes::pipeline().as_written, derived.graph);
      own.run(passes::pipeline().to_primitives, derived.graph);
      passes::join(inference, derived);
    }
  }
}

// An input's gradient has the batch even where the loss does not read that input. No other axis may then
// stand in for the batch.
passes::Options options_for_mode(passes::Options options, const ir::Module& module, bool training) {
  const auto brings_batch = [](const ir::Declaration& input) {
    return input.has_gradient && ir::has_batch(input.type.shape);
  };
  if (training && std::ranges::any_of(module.inputs, brings_batch))
    options.disabled.insert(&passes::find_rows);
  return options;
}

std::vector<ir::Program> compile_mode(const ir::Module& module, const ir::Entry& entry, bool training,
                                      const CompileOptions& options, passes::Manager& manager,
                                      ir::CompiledEntry& compiled) {
  Graph graph = graph_for_mode(module, entry, training);
  (training ? compiled.takes_seed_in_training : compiled.takes_seed_in_inference) = uses_seed(graph);
  const std::vector<std::string> inputs = reached_inputs(module, graph);
  std::set<std::string> dims = dim_names(graph);
  const Graph to_derive_from = training ? Graph{} : graph;
  options.before_passes(graph);
  manager.run(passes::pipeline().as_written, graph);
  if (training) add_gradients(graph, module, entry);
  options.before_passes(graph);
  dims.merge(dim_names(graph));  // the gradient of an input that nothing reads has a shape too
  manager.run(passes::pipeline().to_primitives, graph);

  const ir::Dim batch = batch_of(graph, module.max_batch);
  std::vector<ir::Program> programs;
  const auto add_program = [&](Graph own, Functions functions) {
    ir::Kernels kernels = as_functions(std::move(own), functions, batch);
    for (ir::Signature& function : kernels.functions) function.inputs = inputs;
    for (auto& [name, type] : kernels.state_types) type = find(module.state, name)->type.stored();
    for (const ir::Declaration& output : entry.outputs) {
      if (may_replace_input(entry, output.type)) kernels.late_outputs.insert(output.name);
    }
    if (!training) add_derived_entries(kernels, to_derive_from, module, options, manager, compiled);
    for (ir::Signature& function : kernels.functions) function.dims.assign(dims.begin(), dims.end());
    manager.fuse(kernels);
    programs.push_back(manager.lower(kernels));
  };
  if (training && options.separate) add_program(graph, Functions::forward_and_backward);
  if (!training || options.fused)
    add_program(std::move(graph), training ? Functions::forward_backward : Functions::prepare_and_infer);
  return programs;
}

}  // namespace

Compilation compile(const ir::Module& module, const CompileOptions& options) {
  Compilation compilation{{module}, {}};
  for (const ir::Entry& entry : module.entries) {
    auto& compiled =
        compilation.compiled.entries.emplace_back(ir::CompiledEntry{entry.name, inputs_of(module, entry)});
    compiled.stream = entry.stream;
    passes::Counts& counts = compilation.counts.emplace_back();
    if (entry.graph.results.empty() || options.only_entry.value_or(entry.name) != entry.name) continue;
    // Training has the larger graph, so it goes first: one that passes a limit is then refused early.
    for (const bool training : {true, false}) {
      if (training ? !entry.loss || !(options.separate || options.fused) : !options.inference) continue;
      passes::Manager manager(options_for_mode(options.passes, module, training));
      std::vector<ir::Program> programs = compile_mode(module, entry, training, options, manager, compiled);
      std::ranges::move(programs, std::inserter(compiled.programs, compiled.programs.begin()));
      // Inference and training find the same patterns, which should count once.
      for (const auto& [pass, rewrites] : manager.counts()) counts[pass] = std::max(counts[pass], rewrites);
    }
  }
  passes::Manager manager(options.passes);
  passes::share_snapshot(compilation.compiled, manager);
  return compilation;
}

Graph reference_graph(const ir::Module& module, const ir::Entry& entry, bool training) {
  Graph graph = graph_for_mode(module, entry, training);
  if (training && entry.loss) add_gradients(graph, module, entry);
  return graph;
}

std::vector<std::string> reached_inputs(const ir::Module& module, const Graph& graph) {
  const std::set<std::string> reached = argument_names(graph);
  std::vector<std::string> names;
  for (const ir::Declaration& input : module.inputs) {
    if (reached.contains(input.name)) names.push_back(input.name);
  }
  return names;
}

}  // namespace ingot::compiler
