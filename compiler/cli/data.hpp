// Tensors from the files after `--data`, and from a graph's `weights`.
#pragma once

#include "compiler/cli/job.hpp"

namespace ingot::cli {

using Declarations = std::vector<ir::Declaration>;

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

// Takes the parameters and state that the data lacks from the graph's weights, if it has any.
void add_weights(Data& data, const Model& model);

// Converts the tensor to the declared dtype, or refuses it. `kind` is such as "input".
void conform(Given& given, std::string_view kind, const ir::Declaration& declared);

// An error that blames a file.
template <class... Args>
[[noreturn]] void refuse(const std::string& file, fmt::format_string<Args...> format, Args&&... args) {
  throw ir::Error(fmt::format(format, std::forward<Args>(args)...), {file});
}

}  // namespace ingot::cli
