// From the files after `--data` to a job's arguments.
#pragma once

#include "compiler/cli/job.hpp"

namespace ingot::cli {

struct Given {
  Tensor tensor{};
  std::string file{};
};

// One word after `--data`.
struct Source {
  std::filesystem::path file{};
  std::vector<std::string> names{};  // of its tensors, overridden or not
  bool is_named = false;             // as in NAME=FILE.npy
};

struct Data {
  std::map<std::string, Given, std::less<>> tensors{};
  std::vector<Source> sources{};
};

// Each source is FILE.safetensors, NAME=FILE.npy or NAME.npy. Later ones override earlier ones.
Data read_data(const std::vector<std::string>& sources);

// A tensor file and, if it is an index, its shards.
std::vector<std::filesystem::path> with_shards(const std::filesystem::path& file);

// Every input that the job needs and every parameter must be there, and the data sets the dims.
Arguments arguments_to_run(const Job& job, Data data);

// Every parameter, all learned state and any other state from the model's own weights, in the declared
// dtypes.
TensorMap own_weights(const Model& model);

// Refuses a tensor in the graph's `weights` that does not fit, and warns of a file or parameters that are
// missing.
void check_own_weights(const Model& model);

// Takes as much of the data as `wanted` says, and by default as much as fits. Missing inputs are made up.
Arguments arguments_to_time(const Job& job, Data data, const ir::DimValues& wanted);

}  // namespace ingot::cli
