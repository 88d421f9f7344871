// Runs passes, counts what they do, and verifies what they leave.
#pragma once

#include <functional>

#include "passes/cpu/target.hpp"
#include "passes/registry.hpp"

namespace ingot::passes {

struct Options {
  bool optimise = true;  // false turns off every optional pass
  std::set<const Pass*> disabled{};
  Target target{};
  // Sees the Graph after each pass that changed it.
  std::function<void(const Pass&, int rewrites, const Graph&)> observe{};

  [[nodiscard]] bool enabled(const Pass& pass) const {
    return !pass.is_optional() || (optimise && !disabled.contains(&pass));
  }
};

using Counts = std::map<const Pass*, int>;

class Manager {
 public:
  explicit Manager(Options options = {}) : options_(std::move(options)) {}

  // Sweeps until the pass changes nothing, and gives the number of its rewrites.
  int run(const Pass& pass, Graph& graph);
  void run(const std::vector<Round>& rounds, Graph& graph);
  std::vector<DerivedEntry> derive(const Pass& pass, const Graph& as_written, CompiledEntry& entry);
  // Gives steps to Kernels that have only their graph and their functions.
  void fuse(Kernels& kernels);
  Program lower(const Kernels& kernels);
  // Gives offsets to the buffers of a Program that was put together from lowered ones.
  void plan(Program& program);

  [[nodiscard]] const Counts& counts() const { return counts_; }

 private:
  // Runs a pass on Kernels or a Program. Work that several Programs repeat is counted once.
  void run_once(const Pass& pass, auto& subject);

  Options options_;
  Counts counts_;
};

}  // namespace ingot::passes
