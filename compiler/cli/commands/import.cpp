#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/text.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {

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

  AtomicFile graph(command.output);
  require(graph.stage(model.translation));
  require(write_safetensors(weights_file, TensorFile{std::move(model.weights), {}}));
  require(graph.commit());
  fmt::print("wrote {} and {}\n", printable(command.output.string()), printable(weights_file.string()));
}

}  // namespace ingot::cli
