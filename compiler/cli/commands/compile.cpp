#include <list>

#include "codegen/emit.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/data.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "compiler/cli/saturation.hpp"
#include "compiler/custom/verify.hpp"
#include "compiler/pipeline.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

// As Make, Ninja and CMake read it.
std::string depfile_word(const fs::path& path) {
  const std::string text = fs::absolute(path).string();
  // Make would run what follows these as a command, and the three share no way to escape them.
  for (const std::string_view opener : {"\n", "\r", ";", "!="}) {
    if (text.find(opener) == std::string::npos) continue;
    ir::fail("a depfile cannot name '{}', because of its '{}'; rename it", text, opener);
  }
  std::string word;
  for (const char c : text) {
    if (c == ' ' || c == '\t' || c == '#') word += '\\';
    if (c == '$') word += '$';
    word += c;
  }
  return word;
}

std::string depfile_rule(const fs::path& source, const fs::path& header, const std::vector<fs::path>& files) {
  std::string rule = depfile_word(source) + ' ' + depfile_word(header) + ':';
  for (const fs::path& file : files) rule += " \\\n  " + depfile_word(file);
  return rule + '\n';
}

}  // namespace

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
      module.files.push_back(module.weights);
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
  if (!command.depfile.empty()) stage(command.depfile, depfile_rule(source, header, module.files));
  for (AtomicFile& file : files) require(file.commit());
}

}  // namespace ingot::cli
