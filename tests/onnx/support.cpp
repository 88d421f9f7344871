#include "tests/onnx/support.hpp"

#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <optional>
#include <random>

#include "compiler/cli/native/process.hpp"
#include "compiler/onnx/known.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/reader/reader.hpp"
#include "ir/graph/evaluate.hpp"

namespace ingot::onnx_import::testing {

namespace fs = std::filesystem;

const fs::path& scratch_folder() {
  static const struct Folder {
    fs::path path = fs::temp_directory_path() / fmt::format("ingot-onnx-{}", std::random_device{}());
    Folder() { fs::create_directory(path); }
    ~Folder() { fs::remove_all(path); }
  } folder;
  return folder.path;
}

namespace {

// The results of `graph`, or those with one role.
TensorMap results_of(const ir::Graph& graph, const Imported& imported, const TensorMap& inputs,
                     const ir::DimValues& dims, std::optional<ir::Role> only = {}) {
  const auto argument = [&](ir::Role role, const std::string& name) {
    const Tensor& tensor = (role == ir::Role::input ? inputs : imported.weights).at(name);
    return ir::Tensor::from_bytes(tensor.dtype, tensor.shape, tensor.data);
  };
  const auto values = ir::evaluate(graph, {.argument = argument, .dims = dims});
  TensorMap results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (only && graph.results[i].role != only) continue;
    results[graph.results[i].name] = {values[i].type.dtype, sizes_at(values[i].type.shape, 1),
                                      values[i].to_bytes()};
  }
  return results;
}

}  // namespace

TensorMap evaluate(const Imported& imported, const TensorMap& inputs, const ir::DimValues& dims) {
  const ir::Module module = compiler::parse_graph(imported.graph, "imported.json");
  const ir::Entry& entry = module.entries.front();
  return results_of(compiler::reference_graph(module, entry, entry.loss.has_value()), imported, inputs, dims);
}

TensorMap gradients(const Imported& imported, const TensorMap& inputs) {
  const ir::Module module = compiler::parse_graph(imported.graph, "imported.json");
  return results_of(compiler::reference_graph(module, module.entries.front(), true), imported, inputs, 1,
                    ir::Role::param_grad);
}

TensorMap run_compiled(const Imported& imported, const TensorMap& inputs) {
  const fs::path graph = scratch_folder() / "graph.json";
  const fs::path data = scratch_folder() / "data.safetensors";
  const fs::path results = scratch_folder() / "results.safetensors";
  std::ofstream(graph) << imported.graph;
  TensorFile file{inputs, {}};
  file.tensors.insert(imported.weights.begin(), imported.weights.end());
  REQUIRE(write_safetensors(data, file));

  const auto run =
      cli::run_process({INGOT_PROGRAM, "run", graph, "--data", data, "-o", results}, cli::Errors::captured);
  INFO(run.output);
  REQUIRE(run.status == 0);
  REQUIRE(read_safetensors(results, file, NarrowFloats::keep));
  return file.tensors;
}

std::string difference(const Tensor& actual, const Tensor& expected, double slack) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return fmt::format("{} is not {}", ingot::describe(actual.dtype, actual.shape),
                       ingot::describe(expected.dtype, expected.shape));
  }
  for (Index i = 0; i < product(expected.shape); ++i) {
    const Scalar a = element(actual, i);
    const Scalar e = element(expected, i);
    const bool is_close =
        std::isfinite(e.real) && std::abs(a.real - e.real) <= slack + 1e-3 * std::abs(e.real);
    if (a == e || (is_float(expected.dtype) && (is_close || (std::isnan(a.real) && std::isnan(e.real)))))
      continue;
    return fmt::format("element {} is {}, not {}", i, a.real, e.real);
  }
  return {};
}

}  // namespace ingot::onnx_import::testing
