#include "codegen/c/emit.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "compiler/cli/own_weights.hpp"
#include "compiler/pipeline.hpp"

namespace ingot::cli {

void execute(const BuildCommand& command) {
  const Model model = load_model(command.model);
  if (!command.weights_file.empty() && (is_onnx(model.file) || !model.module.weights.empty())) {
    if (std::filesystem::exists(command.weights_file))
      ir::fail("'{}' exists; give --save-weights the name of a new file", command.weights_file.string());
    require(write_safetensors(command.weights_file, TensorFile{own_weights(model), {}}));
  }
  const ir::Compiled compiled =
      compiler::compile(model.module,
                        {.passes = command.passes, .separate = false, .fused = !command.inference_only})
          .compiled;
  const auto library = build_library(codegen::emit(compiled, {}), codegen::emit_descriptor(compiled));
  fmt::print("{}\n", library.string());
}

}  // namespace ingot::cli
