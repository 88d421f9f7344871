// Translates an ONNX model into the JSON graph format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ingot/tensor_file.hpp"

namespace ingot::onnx_import {

enum class Loss : std::uint8_t { none, cross_entropy, mse };

struct Options {
  // Sizes for dynamic axes, by the model's name for the axis, as "INPUT.AXIS", or as "batch".
  std::map<std::string, Index> dims;
  Index max_batch = 0;              // 0 leaves the format's default
  Loss loss = Loss::none;           // of the first output, against a new input "target"
  std::vector<std::string> freeze;  // parameter names, with * for any run of characters
  std::vector<std::string> train;   // the same, and wins over `freeze`
  std::string weights_file;         // the graph's "weights" key; left out if empty
  TensorMap constants;              // values for inputs, read only where one sets a shape, an axis or a mode
  TensorMap overrides;              // the same, for the inputs that have a default
};

struct Imported {
  std::string graph;  // JSON text
  TensorMap weights;
  std::vector<std::filesystem::path> files_read;
  std::set<std::string> unsettled;  // frozen only because nothing says whether to train them
};

// Throws std::runtime_error, whose message has a line "FILE: error: ..." for each problem.
Imported import_model(const std::filesystem::path& path, const Options& options);

}  // namespace ingot::onnx_import
