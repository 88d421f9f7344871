#include <fstream>
#include <list>

#include "codegen/c/emit.hpp"
#include "codegen/emit.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/depfile.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/native/snapshot.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "compiler/cli/own_weights.hpp"
#include "compiler/cli/provenance.hpp"
#include "compiler/cli/saturation.hpp"
#include "compiler/custom/verify.hpp"
#include "compiler/pipeline.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

void check_weights_file(const Model& model, const fs::path& file) {
  if (!is_onnx(model.file)) ir::fail("--save-weights is for ONNX models; a JSON graph holds no weights");
  protect(model.module.files, file);
  if (would_lose_work(file, model.weights)) {
    ir::fail(
        "this would replace '{}', which Ingot did not write or which changed since; move it, or give "
        "--save-weights another name",
        file.string());
  }
}

// Whether the user wrote this file, and if so warns. People who wrapped a graph for C by hand may well have
// chosen the names that the C API's files have.
bool is_someones_own(const fs::path& file) {
  if (!fs::is_regular_file(file)) return false;
  std::string first_line;
  std::getline(std::ifstream(file), first_line);
  if (first_line.empty() ? fs::is_empty(file) : first_line.find(codegen::generated_mark) != std::string::npos)
    return false;
  warn(file.string(),
       "Ingot did not write this file, so it stays, and the C API is left out; move it to get that");
  return true;
}

}  // namespace

void execute(const CompileCommand& command) {
  Model model = load_model(command.model);
  ir::Module& module = model.module;
  if (!command.weights_file.empty()) check_weights_file(model, command.weights_file);
  TensorMap tensors;
  codegen::Embedded embedded{command.embeds};
  const bool embeds = command.embeds != codegen::Embeds::nothing;
  if (embeds) {
    tensors = own_weights(model);
    warn_of_saturation(model, module.entries, tensors);
    for (const auto& [name, tensor] : tensors) embedded.weights[name] = tensor.data;
    if (!module.weights.empty() && !ir::contains(module.files, module.weights))
      std::ranges::copy(with_shards(module.weights), std::back_inserter(module.files));
  }
  if (!command.name.empty()) module.name = command.name;
  const bool trains = !command.inference_only;
  const ir::Compiled compiled =
      compiler::compile(module, {.passes = command.passes, .separate = trains, .fused = trains}).compiled;
  std::vector<std::byte> snapshot;
  if (command.embeds == codegen::Embeds::snapshot)
    embedded.snapshot = snapshot = scalar_snapshot(compiled, embedded.weights);
  const codegen::Generated generated =
      codegen::emit(compiled, {.embedded = embedded, .portable = command.portable});
  const codegen::GeneratedC for_c = codegen::emit_c(compiled, command.embeds);

  const fs::path source = command.directory / (generated.stem + ".cpp");
  const fs::path header = command.directory / (generated.stem + ".hpp");
  if (command.verify) {
    custom::verify_source({fs::absolute(source), generated.source}, {fs::absolute(header), generated.header},
                          include_directories());
  }
  std::list<AtomicFile> files;
  const auto stage = [&](const fs::path& path, const auto& contents) {
    protect(module.files, path);
    make_folder(path.parent_path());
    require(files.emplace_back(path).stage(contents));
  };
  stage(source, generated.source);
  stage(header, generated.header);
  const fs::path c_header = command.directory / (generated.stem + "_c.h");
  const fs::path c_source = command.directory / (generated.stem + "_c.cc");
  if (!is_someones_own(c_header) && !is_someones_own(c_source)) {
    stage(c_header, for_c.header);
    stage(c_source, for_c.source);
  }
  if (embeds) stage(fs::path(source) += ".bin", generated.embedded);
  if (!command.depfile.empty())
    stage(command.depfile, depfile_rule({source, header}, module.files, command.depfile_reader));
  if (!command.weights_file.empty()) {
    make_folder(command.weights_file.parent_path());
    require(write_safetensors(command.weights_file, stamped_weights(std::move(model.weights))));
  }
  for (AtomicFile& file : files) require(file.commit());
}

}  // namespace ingot::cli
