// What became of an entry's graph on its way through the compiler.
#pragma once

#include "compiler/pipeline.hpp"

namespace ingot::cli {

// All the runs of one pass.
struct PassEffect {
  const passes::Pass* pass = nullptr;
  int rewrites = 0;
  // For each node as written, such as "grad fc1": how many of each op the pass added, or removed if negative.
  std::map<std::string, std::map<std::string_view, int>> changes{};
};

struct History {
  bool training = false;
  std::vector<PassEffect> passes{};  // those that did something, in the order in which they first did
  ir::Graph rewritten{};
  std::vector<ir::Program> programs{};

  [[nodiscard]] std::string_view title() const { return training ? "Training" : "Inference"; }
};

// The history of inference, and then that of training if the entry has a loss.
std::vector<History> trace_passes(const ir::Module& module, std::size_t entry,
                                  const passes::Options& options);

}  // namespace ingot::cli
