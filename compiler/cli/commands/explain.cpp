#include <fmt/ranges.h>

#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/explain/page.hpp"
#include "compiler/cli/narrowed.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/pipeline.hpp"
#include "ingot/atomic_file.hpp"
#include "ir/program/footprint.hpp"

namespace ingot::cli {
namespace {

// The JSON's keys are the names of passes and functions, which need no escapes.
std::string as_json(const ir::CompiledEntry& entry, const ir::Program& preparation, passes::Counts counts,
                    std::string_view narrowed) {
  std::vector<std::string> passes;
  for (const passes::Pass* pass : passes::all_passes()) {
    passes.push_back(fmt::format(R"(    "{}": {})", pass->name, counts[pass]));
  }
  std::vector<std::string> functions;
  for (const ir::Program& program : entry.programs) {
    for (const ir::Function& own : program.functions) {
      const ir::Function& function = own.kind == ir::Function::prepare ? preparation.functions[0] : own;
      functions.push_back(fmt::format(
          R"(    "{}": {{"kernels": {}, "workspace_bytes": {}, "live_bytes": {}}})", function.name,
          ir::kernel_count(function), function.workspace_bytes, function.live_bytes));
    }
  }
  return fmt::format(
      "{{\n  \"passes\": {{\n{}\n  }},\n  \"functions\": {{\n{}\n  }},\n  \"snapshot_bytes\": {},\n"
      "  \"temporary_bytes\": {},\n  \"narrowed\": {}\n}}\n",
      fmt::join(passes, ",\n"), fmt::join(functions, ",\n"), preparation.snapshot_bytes,
      preparation.temporary_bytes, narrowed);
}

std::string passes_text(passes::Counts counts) {
  Rows rows;
  for (const passes::Pass* pass : passes::all_passes()) {
    rows.push_back({std::string(pass->name), std::to_string(counts[pass]), std::string(pass->summary)});
  }
  return "passes, and how often each rewrote something\n" + table(rows);
}

std::string accumulators_text(const ir::Accumulators& accumulators) {
  Rows rows;
  for (const ir::AccumulatorType& type : accumulators.types) {
    for (const std::string& input : type.inputs) rows.push_back({input, size_text(type.bytes)});
  }
  for (const auto& [input, obstacle] : accumulators.obstacles) rows.push_back({input, "none: " + obstacle});
  return rows.empty() ? "" : "\naccumulators\n" + table(rows);
}

std::string arena_name(ir::Home home) {
  switch (home) {
    case ir::Home::batch:
      return "batch, per row";
    case ir::Home::tile:
      return "tile, per row";
    case ir::Home::temporary:
      return "temporary";
    case ir::Home::snapshot:
      return "snapshot";
    default:
      return "call";
  }
}

std::string memory_text(const ir::Program& program, std::span<const ir::Function> functions) {
  const bool prepares = functions[0].kind == ir::Function::prepare;
  Rows rows = {{"buffer", "type", "arena", "offset", "bytes", "live", ""}};
  for (const ir::Buffer& buffer : program.buffers) {
    if (!ir::is_arena(buffer.home) || buffer.first > buffer.last) continue;
    if (ir::is_of_prepare(buffer.home) != prepares) continue;
    const bool in_place = buffer.in_place_over != ir::no_buffer;
    rows.push_back({buffer.name, ir::to_string(buffer.type), arena_name(buffer.home),
                    to_string(buffer.offset), to_string(with_rows(buffer.bytes, 1)),
                    fmt::format("{}-{}", buffer.first, buffer.last),
                    in_place ? "in place over " + program.buffers[buffer.in_place_over].name : ""});
  }
  if (rows.size() == 1) return "";
  std::vector<std::string_view> names;
  for (const ir::Function& function : functions) names.emplace_back(function.name);
  return fmt::format("\nmemory of {}\n{}", fmt::join(names, " and "), table(rows));
}

std::string preparation_text(const ir::Program& program) {
  const ir::Function& function = program.functions[0];
  return fmt::format("\nprepare: {}, {} of snapshot, {} of temporaries\n{}{}",
                     counted(ir::kernel_count(function), "kernel"), size_text(program.snapshot_bytes),
                     size_text(program.temporary_bytes), printable_lines(ir::to_string(program, function)),
                     memory_text(program, program.functions));
}

std::string programs_text(const ir::CompiledEntry& entry, const ir::Program& preparation) {
  std::string text;
  for (const ir::Program& program : entry.programs) {
    const bool prepares = program.functions[0].kind == ir::Function::prepare;
    if (prepares) text += preparation_text(preparation);
    const auto functions = std::span(program.functions).subspan(prepares ? 1 : 0);
    for (const ir::Function& function : functions) {
      text += fmt::format("\n{}: {}, {} of workspace, at most {} live\n{}", function.name,
                          counted(ir::kernel_count(function), "kernel"), size_text(function.workspace_bytes),
                          size_text(function.live_bytes), printable_lines(ir::to_string(program, function)));
    }
    text += memory_text(program, functions);
  }
  return text;
}

void draw(const ExplainCommand& command, const ir::Module& module, std::size_t index) {
  const ir::Entry& entry = module.entries[index];
  const std::vector<History> histories = trace_passes(module, index, command.passes);
  if (command.dot) return fmt::print("{}", dot_source(drawings_of(entry, histories)));
  protect(module.files, command.html);
  require(write_atomically(command.html, explanation_page(module, entry, histories)));
}

}  // namespace

void execute(const ExplainCommand& command) {
  const Model model = load_model(command.model);
  const std::size_t index = find_entry(model, command.entry);
  if (command.dot || !command.html.empty()) return draw(command, model.module, index);
  // The snapshot serves all entries, so its size depends on the others too.
  const auto [compiled, counts] = compiler::compile(model.module, {.passes = command.passes});
  const ir::CompiledEntry& entry = compiled.entries[index];
  const std::span<const ir::Entry> as_written(&model.module.entries[index], 1);
  if (command.json) {
    return fmt::print(
        "{}", as_json(entry, compiled.preparation, counts[index], narrowed_json(model.module, as_written)));
  }
  fmt::print("{}{}{}{}", passes_text(counts[index]), narrowed_text(model.module, as_written),
             accumulators_text(entry.accumulators), programs_text(entry, compiled.preparation));
}

}  // namespace ingot::cli
