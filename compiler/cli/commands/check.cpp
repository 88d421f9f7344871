#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/narrowed.hpp"
#include "compiler/cli/own_weights.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/pipeline.hpp"
#include "passes/graph/wrapping.hpp"

namespace ingot::cli {
namespace {

void print_section(std::string_view title, const Rows& rows) {
  if (!rows.empty()) fmt::print("\n{}\n{}", printable(title), table(rows));
}

Rows declaration_rows(const std::vector<ir::Declaration>& declarations, std::string_view with_gradient,
                      std::string_view without_gradient) {
  Rows rows;
  for (const ir::Declaration& declared : declarations) {
    rows.push_back({declared.name, ir::to_string(declared.type),
                    std::string(declared.has_gradient ? with_gradient : without_gradient)});
  }
  return rows;
}

std::string params_title(const ir::Module& module) {
  Index numbers = 0;
  Index bytes = 0;
  for (const ir::Declaration& param : module.params) {
    numbers += count(param.type.shape).fixed();
    bytes += param.type.bytes().fixed();
  }
  return fmt::format("parameters ({}, {})", counted(numbers, "number"), size_text(bytes));
}

void print_entry(const ir::Module& module, const ir::Entry& entry) {
  const std::string of = entry.name.empty() ? "" : fmt::format(" of entry '{}'", entry.name);
  print_section("outputs" + of, declaration_rows(entry.outputs, "", ""));
  if (entry.loss) {
    print_section("loss" + of, {{entry.loss->name, ir::to_string(entry.loss->type),
                                 "trains " + counted(std::ssize(entry.trained), "parameter")}});
    fmt::print("{}", trained_text(module, entry));
  }
  Rows updates;
  for (const ir::Result& result : entry.graph.results) {
    if (result.role == ir::Role::update) updates.push_back({result.name});
  }
  for (const auto& [name, next] : entry.next_dims)
    updates.push_back({fmt::format("{} becomes {}", name, to_string(next))});
  print_section("updates" + of, updates);
}

}  // namespace

void execute(const CheckCommand& command) {
  const Model model = load_model(command.model);
  const ir::Module& module = model.module;
  // Some faults show only when the loss is differentiated.
  for (const ir::Entry& entry : module.entries) {
    if (entry.loss) compiler::reference_graph(module, entry, true);
  }
  for (const ir::Error& doubt : is_onnx(model.file) ? std::vector<ir::Error>{} : module.warnings)
    warn(doubt.location(), doubt.what());
  std::set<std::string> said;  // entries may share a node
  for (const ir::Entry& entry : module.entries) {
    for (const ir::Error& doubt : passes::wrapping_products(entry.graph)) {
      if (said.insert(doubt.what()).second) warn(doubt.location(), doubt.what());
    }
  }
  check_own_weights(model);

  const bool has_batch = std::ranges::any_of(
      module.inputs, [](const ir::Declaration& input) { return count(input.type.shape).depends_on_batch(); });
  fmt::print("graph '{}'{}\n", printable(module.name),
             has_batch ? fmt::format(", for batches of up to {}", module.max_batch) : "");
  Rows dims;
  for (const ir::Symbol& range : std::span(module.ranges).subspan(1))
    dims.push_back({range.name, fmt::format("{} to {}", range.min, range.max),
                    module.is_held_by_state(range) ? "held by state" : ""});
  for (const auto& [name, size] : module.named_sizes) dims.push_back({name, to_string(size), ""});
  print_section("dims", dims);
  print_section("inputs", declaration_rows(module.inputs, "with gradient", ""));
  print_section(params_title(module), declaration_rows(module.params, "", "frozen"));
  fmt::print("{}", narrowed_text(module, module.entries));
  print_section("state", declaration_rows(module.state, "", ""));
  for (const ir::Entry& entry : module.entries) print_entry(module, entry);
  fmt::print("{}", unsettled_text(model));
}

}  // namespace ingot::cli
