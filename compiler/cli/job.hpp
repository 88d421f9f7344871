// What `run` and `bench` share: one entry in one mode, with what it takes and what it gives.
#pragma once

#include "compiler/cli/model.hpp"
#include "passes/manager.hpp"

namespace ingot::cli {

enum class Mode : std::uint8_t { infer, train, fused };
inline constexpr std::array<std::string_view, 3> mode_names = {"infer", "train", "fused"};

struct JobOptions {
  std::string entry{};
  Mode mode = Mode::infer;
  int threads = 1;
  std::uint64_t seed = 0;
  passes::Options passes{};
  bool incremental = false;  // each call updates the accumulators, and infers from them
};

struct JobResult {
  ir::Role role = ir::Role::output;
  std::string name{};
  ir::Type type{};

  // Its name in a tensor file, such as "grad.NAME".
  [[nodiscard]] std::string stored_name() const;
  [[nodiscard]] Tensor zeros(const ir::DimValues& dims) const;
};

struct Job {
  Job(const Model& model, JobOptions options);

  [[nodiscard]] bool trains() const { return options.mode != Mode::infer; }
  [[nodiscard]] std::string_view mode_name() const {
    return options.incremental ? "incremental" : mode_names.at(static_cast<std::size_t>(options.mode));
  }

  const Model& model;
  JobOptions options;
  std::size_t entry_index;
  const ir::Entry& entry;
  ir::Graph graph;                      // as written
  std::vector<ir::Declaration> inputs;  // those that the results reach
  std::vector<JobResult> results;
};

// Inputs, parameters and state, each of its declared type as it is stored. The last two may be left out, and
// then start at their `init`.
struct Arguments {
  TensorMap tensors{};
  ir::DimValues dims{};  // of all ranges

  [[nodiscard]] Index batch() const { return dims.find(ir::batch_name)->second; }
};

// Runs the job in the reference evaluator, and gives its results in order. It needs every parameter.
std::vector<Tensor> interpret(const Job& job, const Arguments& arguments);

}  // namespace ingot::cli
