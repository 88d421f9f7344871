// From a Module to the Programs of its functions.
#pragma once

#include "ir/program/compiled.hpp"
#include "passes/manager.hpp"

namespace ingot::compiler {

struct CompileOptions {
  passes::Options passes{};
  // Which programs to build. An entry without a loss has only the first.
  bool inference = true;                                       // prepare and infer
  bool separate = true;                                        // forward and backward
  bool fused = true;                                           // forward_backward
  passes::Round derivations = passes::pipeline().derivations;  // what is derived beside infer
  std::optional<std::string> only_entry{};                     // the others then have no programs
  // Sees the graph that passes start from: once the mode is decided, and again once it has its gradients.
  std::function<void(const ir::Graph&)> before_passes = [](const ir::Graph& /*graph*/) {};
};

struct Compilation {
  ir::Compiled compiled;
  std::vector<passes::Counts> counts;  // for each entry: how often each pass rewrote something
};

Compilation compile(const ir::Module& module, const CompileOptions& options = {});

// The entry's graph as written, for the evaluator. For training, the loss and the gradients are results too.
ir::Graph reference_graph(const ir::Module& module, const ir::Entry& entry, bool training);

// The inputs that the results of `graph` reach, in the file's order.
std::vector<std::string> reached_inputs(const ir::Module& module, const ir::Graph& graph);

}  // namespace ingot::compiler
