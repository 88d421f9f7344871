#include "compiler/chosen_passes.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/reader/printed.hpp"
#include "passes/graph/narrowing.hpp"

namespace ingot::cli {
namespace {

std::string after_passes(const OptCommand& command) {
  const std::filesystem::path& file = command.model.file;
  const std::string text = is_onnx(file) ? "" : compiler::read_text(file);
  if (compiler::is_printed_graph(text)) {
    if (command.training || !command.entry.empty())
      throw ir::Error("a printed graph has one entry in one mode; leave out --entry and --training",
                      {file.string()});
    ir::Graph graph = compiler::parse_printed_graph(text, file.string());
    if (command.model.encoding) passes::narrow_weights(graph, *command.model.encoding);
    return compiler::print_after(command.passes, std::move(graph));
  }
  Model model = is_onnx(file) ? load_model(command.model) : parse_model(command.model, text);
  model.module.encoding = command.model.encoding;
  const ir::Entry& entry = model.module.entries[find_entry(model, command.entry)];
  if (command.training && !entry.loss)
    throw ir::Error("there is no 'loss' to train on; name one, or leave out --training", {file.string()});
  return compiler::print_after(command.passes,
                               compiler::reference_graph(model.module, entry, command.training));
}

}  // namespace

void execute(const OptCommand& command) { fmt::print("{}", printable_lines(after_passes(command))); }

}  // namespace ingot::cli
