#include "compiler/cli/narrowed.hpp"

#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/onnx/json_text.hpp"
#include "passes/graph/modes.hpp"
#include "passes/graph/narrowing.hpp"

namespace ingot::cli {
namespace {

using passes::NarrowedMatrix;

std::vector<NarrowedMatrix> narrowed_matrices(const ir::Module& module, std::span<const ir::Entry> entries) {
  if (!module.encoding) return {};
  std::vector<NarrowedMatrix> matrices;
  for (const ir::Entry& entry : entries) {
    ir::Graph graph = passes::in_mode(entry.graph, false);
    std::vector<NarrowedMatrix> own = passes::narrow_weights(graph, *module.encoding);
    std::erase_if(own, [&](const NarrowedMatrix& matrix) { return ir::contains(matrices, matrix); });
    matrices.insert(matrices.end(), own.begin(), own.end());
  }
  return matrices;
}

}  // namespace

std::string narrowed_text(const ir::Module& module, std::span<const ir::Entry> entries) {
  Rows rows;
  Index bytes_before = 0;
  Index bytes_after = 0;
  for (const auto& [name, type, encoded_bytes] : narrowed_matrices(module, entries)) {
    rows.push_back({name, ir::to_string(type), size_text(encoded_bytes)});
    bytes_before += type.bytes().fixed();
    bytes_after += encoded_bytes;
  }
  if (rows.empty()) return "";
  return fmt::format("\nnarrowed to {} for inference (from {} to {})\n{}", name_of(*module.encoding),
                     size_text(bytes_before), size_text(bytes_after), table(rows));
}

std::string narrowed_json(const ir::Module& module, std::span<const ir::Entry> entries) {
  std::vector<std::string> items;
  for (const auto& [name, type, encoded_bytes] : narrowed_matrices(module, entries)) {
    items.push_back(fmt::format(R"({{"name": {}, "bytes": {}, "encoded_bytes": {}}})",
                                onnx_import::json(name), type.bytes().fixed(), encoded_bytes));
  }
  return onnx_import::json_list(items);
}

void warn_if_nothing_is_narrowed(const Model& model) {
  const ir::Module& module = model.module;
  if (!module.encoding || !narrowed_matrices(module, module.entries).empty()) return;
  warn(model.file.string(),
       fmt::format("--weights {} narrows nothing here: it takes float matrices of at least {} weights that a "
                   "matmul or a gather reads, and that are not narrow already",
                   name_of(*module.encoding), passes::least_narrowed_weights));
}

}  // namespace ingot::cli
