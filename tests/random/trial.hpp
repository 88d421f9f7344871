// One graph on seeded data: the evaluator on the graph as written, against what the compiler makes of it.
#pragma once

#include "compiler/pipeline.hpp"
#include "tests/random/machine.hpp"

namespace ingot::hunt {

// Thrown where results differ, but single and double precision disagree on the graph as well.
struct Unfair {};

class Trial {
 public:
  // The seed chooses the data, the tiles' size and the passes that are turned off. Each turn has other sizes.
  Trial(const std::string& json, std::int64_t seed, int turn = 0);
  [[nodiscard]] int turns() const { return module.ranges.size() > 1 ? 4 : 1; }

  // Each check throws std::logic_error where it fails.

  // The evaluator after the passes, and then the Programs in the machine.
  void check_passes() const;

  // Gives the message of a run-time error, or nothing.
  using Runner = std::function<std::string(Memory&)>;
  void check_run(const std::string& what, bool training, bool all_outputs, const Runner& run) const;

  // With tiles of a few rows, each of which repays a thread.
  [[nodiscard]] ir::Compiled compile(compiler::CompileOptions options = {}) const;

  ir::Module module;
  test::Data data;

 private:
  [[nodiscard]] ir::DimValues draw_dims(std::int64_t seed, int turn, bool is_large) const;
  [[nodiscard]] ir::Shape state_capacity(const std::string& name) const;
  void compare(const std::string& what, bool training, const test::Tensors& actual) const;
  [[nodiscard]] bool is_fair(bool training) const;

  passes::Options options_;
  Index tile_rows_;
  // For inference and for training.
  std::array<ir::Graph, 2> references_;
  std::array<test::Tensors, 2> expected_;
  std::array<bool, 2> fails_{};
};

}  // namespace ingot::hunt
