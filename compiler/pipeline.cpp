#include "compiler/pipeline.hpp"

#include "ir/op.hpp"
#include "ir/schedule.hpp"
#include "passes/inference.hpp"
#include "passes/lower/lower.hpp"
#include "passes/rewrites.hpp"

namespace ingot::compiler {
namespace {

using ir::Graph;
using ir::Role;
using passes::Functions;

// The entry's graph with `training` decided, and without the loss unless it is on.
Graph specialised(const ir::Entry& entry, bool training) {
  Graph graph = entry.graph;
  if (!training)
    std::erase_if(graph.results, [](const ir::Result& result) { return result.role == Role::loss; });
  passes::set_training(graph, training);
  passes::remove_trivial_nodes(graph);
  passes::stabilise_logarithms(graph);
  return without_dead_nodes(graph);
}

std::set<std::string> argument_names(const Graph& graph) {
  std::set<std::string> names;
  const std::vector<bool> live = ancestors(graph, result_nodes(graph));
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (live[id] && graph.node(id).op->name == "argument") names.insert(graph.node(id).attributes.text);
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

void add_gradients(Graph& graph, const ir::Module& module, const ir::Entry& entry) {
  const std::set<std::string> wrt(entry.wrt.begin(), entry.wrt.end());
  std::vector<ir::Declaration> params = module.params;
  std::erase_if(params, [&](const ir::Declaration& param) { return !wrt.contains(param.name); });
  std::vector<ir::Declaration> inputs = module.inputs;
  std::erase_if(inputs, [](const ir::Declaration& input) { return !input.has_gradient; });
  passes::differentiate(graph, params, inputs);
}

bool uses_seed(const Graph& graph) {
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (graph.node(id).op->name == "seed") return true;
  }
  return false;
}

void clean_up(Graph& graph, passes::Manager& manager) {
  manager.run_together({"remove-trivial-nodes", "fold-constants", "merge-common-subexpressions",
                        "simplify-views", "sink-views", "simplify-algebra"},
                       graph);
}

void rewrite_as_written(Graph& graph, passes::Manager& manager) {
  clean_up(graph, manager);
  for (const char* pass :
       {"fuse-pairwise-concat", "exchange-select-elementwise", "exchange-concat-unary", "slice-matmul-concat",
        "exchange-select-elementwise", "fuse-sparse-affine", "fuse-sparse-activation", "fuse-select-matmul",
        "skip-causal-half", "fold-linear", "expand-for-gradient"}) {
    manager.run(pass, graph);
  }
  clean_up(graph, manager);
  manager.run_together({"move-out-of-loops", "merge-common-subexpressions", "simplify-views"}, graph);
}

void reduce_to_primitives(Graph& graph, passes::Manager& manager) {
  manager.run("expand-composites", graph);
  manager.run_together(
      {"remove-trivial-nodes", "fold-constants", "merge-common-subexpressions", "simplify-views",
       "sink-views", "simplify-algebra", "move-out-of-loops", "split-concat-readers"},
      graph);
  if (manager.run("lower-thin-products", graph) > 0) clean_up(graph, manager);
  manager.run("use-dot-products", graph);
  manager.run("copy-strided-broadcasts", graph);
  manager.run("place-concat-operands", graph);
  manager.run("split-gradient-sums", graph);
  manager.run("update-state-in-place", graph);
}

// Adds what else the inference Program computes. Each part is rewritten alone, and counts for no pass.
void join_companions(Graph& graph, const Graph& as_written, const ir::Module& module,
                     const CompileOptions& options, ir::CompiledEntry& compiled) {
  const auto add = [&](Graph companion) {
    passes::Manager manager({options.passes.optimise, options.passes.disabled});
    rewrite_as_written(companion, manager);
    reduce_to_primitives(companion, manager);
    passes::join(graph, companion);
  };
  const passes::SaturationCounts saturation = passes::count_saturation(as_written);
  compiled.weight_casts = saturation.casts;
  if (!saturation.casts.empty()) add(saturation.graph);
  if (!options.incremental) return;
  const passes::Incremental incremental = passes::start_from_accumulators(as_written, compiled.inputs);
  compiled.accumulators = incremental.types;
  if (incremental.types.empty()) return;
  add(incremental.graph);
  compiled.inputs_beside_accumulators = reached_inputs(module, incremental.graph);
}

void compile_programs(const ir::Module& module, const ir::Entry& entry, const CompileOptions& options,
                      ir::CompiledEntry& compiled, passes::Counts& counts) {
  const auto add_program = [&](const Graph& graph, Functions functions,
                               const std::vector<std::string>& inputs, passes::Manager& manager) {
    compiled.programs.push_back(lower(graph, functions, module.max_batch, manager));
    for (ir::Function& function : compiled.programs.back().functions) {
      if (function.kind != ir::Function::prepare) function.inputs = inputs;
      if (function.kind == ir::Function::infer_from_accumulators)
        function.inputs = compiled.inputs_beside_accumulators;
    }
  };
  for (const bool training : {false, true}) {
    if (training ? !entry.loss || !(options.separate || options.fused) : !options.inference) continue;
    passes::Manager manager(options.passes);
    Graph graph = specialised(entry, training);
    (training ? compiled.takes_seed_in_training : compiled.takes_seed_in_inference) = uses_seed(graph);
    const std::vector<std::string> inputs = reached_inputs(module, graph);

    options.before_passes(graph);
    rewrite_as_written(graph, manager);
    if (training) add_gradients(graph, module, entry);
    options.before_passes(graph);
    reduce_to_primitives(graph, manager);
    if (!training) join_companions(graph, specialised(entry, false), module, options, compiled);
    if (!training) add_program(graph, Functions::prepare_and_infer, inputs, manager);
    if (training && options.separate) add_program(graph, Functions::forward_and_backward, inputs, manager);
    if (training && options.fused) add_program(graph, Functions::forward_backward, inputs, manager);

    // Inference and training find the same patterns, which should count once.
    for (const auto& [pass, rewrites] : manager.counts()) counts[pass] = std::max(counts[pass], rewrites);
  }
}

}  // namespace

Compilation compile(const ir::Module& module, const CompileOptions& options) {
  Compilation compilation{{module}, {}};
  for (const ir::Entry& entry : module.entries) {
    auto& compiled =
        compilation.compiled.entries.emplace_back(ir::CompiledEntry{entry.name, inputs_of(module, entry)});
    passes::Counts& counts = compilation.counts.emplace_back();
    if (entry.graph.results.empty() || options.only_entry.value_or(entry.name) != entry.name) continue;
    compile_programs(module, entry, options, compiled, counts);
  }
  return compilation;
}

Graph reference_graph(const ir::Module& module, const ir::Entry& entry, bool training) {
  Graph graph = specialised(entry, training);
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
