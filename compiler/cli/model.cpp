#include "compiler/cli/model.hpp"
#include "passes/stream/stream.hpp"

#include <fmt/ranges.h>

#include "compiler/cli/data.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/narrowed.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::cli {
namespace {

onnx_import::Imported translate(const ModelOptions& options) {
  try {
    onnx_import::Options onnx = options.onnx;
    onnx.dims = options.dims;
    onnx.stream = options.read.stream;
    constexpr Index usual_max = 4096;
    if (!onnx.stream.empty()) onnx.dims.try_emplace(onnx.stream, compiler::DimOverride{1, usual_max});
    return onnx_import::import_model(options.file, onnx);
  } catch (const std::runtime_error& problems) {
    throw Report(problems.what());
  }
}

std::string parameters_text(std::string_view title, const ir::Module& module,
                            const std::set<std::string>& names) {
  Rows rows;
  for (const ir::Declaration& param : module.params) {
    if (names.contains(param.name)) rows.push_back({param.name, ir::to_string(param.type)});
  }
  return rows.empty() ? "" : fmt::format("\n{}\n{}", printable(title), table(rows));
}

}  // namespace

bool is_onnx(const std::filesystem::path& file) {
  return ir::lowercase(file.extension().string()) == ".onnx";
}

Model parse_model(const ModelOptions& options, std::string_view json) {
  compiler::ReadOptions read = options.read;
  read.dims = options.dims;
  Model model{.file = options.file, .module = compiler::parse_graph(json, options.file, read)};
  passes::derive_streams(model.module);
  return model;
}

Model load_model(const ModelOptions& options) {
  Model model =
      is_onnx(options.file) ? import_model(options) : parse_model(options, compiler::read_text(options.file));
  model.module.encoding = options.encoding;
  warn_if_nothing_is_narrowed(model);
  return model;
}

Model load_model(ModelOptions options, const Data& data) {
  for (const auto& [name, given] : data.tensors) {
    options.onnx.data_shapes[name] = given.tensor.shape;
    if (ir::count({given.tensor.shape.begin(), given.tensor.shape.end()}).fixed() <=
        onnx_import::limit::known_elements)
      options.onnx.overrides[name] = given.tensor;
  }
  return load_model(options);
}

Model import_model(const ModelOptions& options) {
  onnx_import::Imported imported = translate(options);
  Model model{.file = options.file,
              .translation = std::move(imported.graph),
              .weights = std::move(imported.weights),
              .unsettled = std::move(imported.unsettled)};
  try {
    model.module = compiler::parse_graph(model.translation, options.file, options.read);
    passes::derive_streams(model.module);
  } catch (const ir::Error& error) {
    // The error's line and column are in the translation, which the user has never seen.
    throw ir::Error(error.what(), {options.file.string()});
  }
  model.module.files = std::move(imported.files_read);
  return model;
}

std::size_t find_entry(const Model& model, const std::string& name) {
  const auto& entries = model.module.entries;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].name == name && (!name.empty() || !entries[i].graph.results.empty())) return i;
    if (!entries[i].name.empty()) names.push_back(entries[i].name);
  }
  std::string message = name.empty() ? "the default entry has no outputs, loss or updates"
                                     : fmt::format("there is no entry '{}'", name);
  if (!names.empty()) message += fmt::format("; give --entry one of '{}'", fmt::join(names, "', '"));
  if (names.empty() && !name.empty()) message += "; the graph has no 'entries', so leave out --entry";
  throw ir::Error(message, {model.file.string()});
}

std::string trained_text(const ir::Module& module, const ir::Entry& entry) {
  std::set<std::string> names(entry.trained.begin(), entry.trained.end());
  if (entry.loss)
    return parameters_text(entry.name.empty() ? "trained" : fmt::format("trained by entry '{}'", entry.name),
                           module, names);
  for (const ir::Declaration& param : module.params) {
    if (param.has_gradient) names.insert(param.name);
  }
  return parameters_text("trainable", module, names);
}

std::string unsettled_text(const Model& model) {
  return parameters_text("frozen, unless --train names them", model.module, model.unsettled);
}

void protect(const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& output) {
  for (const auto& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(input, output, missing)) {
      ir::fail("writing '{}' would replace the input '{}'; choose another place for the output",
               output.string(), input.string());
    }
  }
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) ir::fail("cannot make the folder '{}': {}", folder.string(), error.message());
}

}  // namespace ingot::cli
