// Runs named passes to their fixpoints, with dead nodes removed and the graph verified after each.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "ir/graph.hpp"

namespace ingot::passes {

struct Options {
  bool optimise = true;  // false turns off every optional pass
  std::set<std::string, std::less<>> disabled{};
  // Sees the graph after each pass that changed it.
  std::function<void(std::string_view pass, int rewrites, const ir::Graph&)> observe{};

  [[nodiscard]] bool enabled(std::string_view pass) const { return optimise && !disabled.contains(pass); }
};

using Counts = std::map<std::string, int, std::less<>>;

struct Pass {
  std::string_view name;
  std::string_view summary;
  // One sweep. Gives the number of rewrites. Passes on the Program have none: the lowering asks for them by
  // name.
  int (*run)(ir::Graph&) = nullptr;
  bool optional = true;
};

const std::vector<Pass>& all_passes();

class Manager {
 public:
  explicit Manager(Options options) : options_(std::move(options)) {}

  // Gives the number of rewrites.
  int run(std::string_view pass, ir::Graph& graph);
  // Runs the passes in turn until none changes anything.
  void run_together(std::initializer_list<std::string_view> passes, ir::Graph& graph);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Counts& counts() { return counts_; }

 private:
  Options options_;
  Counts counts_;
};

}  // namespace ingot::passes
