#include <fmt/ranges.h>

#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/provenance.hpp"
#include "compiler/cli/text.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {
namespace {

void protect_work(const Model& model, const std::filesystem::path& graph,
                  const std::filesystem::path& weights) {
  std::vector<std::string> files;
  if (would_lose_work(graph, model.translation)) files.push_back(graph.string());
  if (would_lose_work(weights, model.weights)) files.push_back(weights.string());
  if (files.empty()) return;
  ir::fail(
      "this would replace '{}', which no import wrote or which changed since; give -o another name, or add "
      "--force",
      fmt::join(files, "' and '"));
}

}  // namespace

void execute(const ImportCommand& command) {
  const auto weights_file = std::filesystem::path(command.output).replace_extension(".safetensors");
  if (weights_file == command.output) {
    ir::fail("'{}' is where the weights go; give -o the graph's name, which ends in .json",
             weights_file.string());
  }
  ModelOptions options = command.model;
  options.onnx.weights_file = weights_file.filename().string();
  Model model = import_model(options);
  protect(model.module.files, command.output);
  protect(model.module.files, weights_file);
  if (!command.force) protect_work(model, command.output, weights_file);

  AtomicFile graph(command.output);
  require(graph.stage(stamped_graph(model.translation)));
  require(write_safetensors(weights_file, stamped_weights(std::move(model.weights))));
  require(graph.commit());
  fmt::print("wrote {} and {}\n", printable(command.output.string()), printable(weights_file.string()));
  fmt::print("{}{}", trained_text(model.module, model.module.entries.front()), unsettled_text(model));
}

}  // namespace ingot::cli
