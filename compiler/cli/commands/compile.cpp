#include <list>

#include "codegen/emit.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/data.hpp"
#include "compiler/cli/depfile.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "compiler/cli/saturation.hpp"
#include "compiler/custom/verify.hpp"
#include "compiler/pipeline.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;

void execute(const CompileCommand& command) {
  Model model = load_model(command.model);
  ir::Module& module = model.module;
  TensorMap tensors;
  codegen::Weights weights;
  if (command.embed_weights) {
    tensors = weights_to_embed(model);
    warn_of_saturation(model, module.entries, tensors);
    for (const auto& [name, tensor] : tensors) weights[name] = tensor.data;
    if (!module.weights.empty() && !ir::contains(module.files, module.weights))
      std::ranges::copy(with_shards(module.weights), std::back_inserter(module.files));
  }
  if (!command.name.empty()) module.name = command.name;
  const bool trains = !command.inference_only;
  const codegen::Generated generated = codegen::emit(
      compiler::compile(module, {.passes = command.passes, .separate = trains, .fused = trains}).compiled,
      {.embedded = command.embed_weights ? &weights : nullptr, .portable = command.portable});

  const fs::path source = command.directory / (generated.stem + ".cpp");
  const fs::path header = command.directory / (generated.stem + ".hpp");
  if (command.verify) {
    custom::verify_source({fs::absolute(source), generated.source}, {fs::absolute(header), generated.header},
                          include_directories());
  }
  std::list<AtomicFile> files;
  const auto stage = [&](const fs::path& path, std::string_view text) {
    protect(module.files, path);
    make_folder(path.parent_path());
    require(files.emplace_back(path).stage(text));
  };
  stage(source, generated.source);
  stage(header, generated.header);
  if (!command.depfile.empty())
    stage(command.depfile, depfile_rule({source, header}, module.files, command.depfile_reader));
  for (AtomicFile& file : files) require(file.commit());
}

}  // namespace ingot::cli
