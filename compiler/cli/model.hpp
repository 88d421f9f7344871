// The graph that a command names: a JSON file, or an ONNX model.
#pragma once

#include "compiler/onnx/import.hpp"
#include "compiler/reader/reader.hpp"

namespace ingot::cli {

struct Data;

struct ModelOptions {
  std::filesystem::path file{};
  compiler::ReadOptions read{};
  onnx_import::Options onnx{};
  compiler::DimOverrides dims{};
  std::optional<ir::Encoding> encoding{};
};

struct Model {
  std::filesystem::path file{};
  ir::Module module{};
  // Of an ONNX model: its translation, and the weights that were inside it.
  std::string translation{};
  TensorMap weights{};
  std::set<std::string> unsettled{};  // frozen until --train names them
};

bool is_onnx(const std::filesystem::path& file);
Model load_model(const ModelOptions& options);
// For a file that has been read already, since a pipe can be read only once.
Model parse_model(const ModelOptions& options, std::string_view json);
// The data may override an ONNX input's default, and with it a shape or a mode that is fixed on import.
// It also gives a size to each dynamic axis that has no range.
Model load_model(ModelOptions options, const Data& data);
// Reads the file as ONNX, whatever it is called.
Model import_model(const ModelOptions& options);

// The position in `module.entries` of the entry that `--entry` names, or else of the default one.
std::size_t find_entry(const Model& model, const std::string& name);

// Sections for a terminal, or nothing where they would be empty. For an entry without a loss, `trained_text`
// lists what a loss would train.
std::string trained_text(const ir::Module& module, const ir::Entry& entry);
std::string unsettled_text(const Model& model);

// Refuses to write `output` over a file that the command reads.
void protect(const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& output);
void make_folder(const std::filesystem::path& folder);

}  // namespace ingot::cli
