// Translates an ONNX model into the JSON graph format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/reader/reader.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot::onnx_import {

enum class Loss : std::uint8_t { none, cross_entropy, mse };

// Inputs, and the outputs that are their next values. Each * in `outputs` stands for what the same * matches
// in `inputs`.
struct StatePattern {
  std::string inputs;
  std::string outputs;
};

struct Options {
  // Sizes for dynamic axes, by the model's name for the axis, as "INPUT.AXIS", or as "batch".
  compiler::DimOverrides dims;
  // The shapes of the data at hand, for the axes that nothing else gives a size.
  std::map<std::string, std::vector<Index>> data_shapes;
  std::vector<StatePattern> state;
  std::map<std::string, std::string> scalars;  // inputs that become constants, each with its number as text
  std::vector<std::string> outputs;            // tensors to give instead of the model's outputs
  Index max_batch = 0;                         // 0 leaves the format's default
  Loss loss = Loss::none;                      // of the first output, against a new input "target"
  std::vector<std::string> freeze;             // parameter names, with * for any run of characters
  std::vector<std::string> train;              // the same, and wins over `freeze`
  std::string stream;                          // the graph's "stream" key; left out if empty
  std::string weights_file;                    // the graph's "weights" key; left out if empty
  TensorMap constants;  // values for inputs, read only where one sets a shape, an axis or a mode
  TensorMap overrides;  // the same, for the inputs that have a default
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
