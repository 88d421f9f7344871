#include <fmt/ranges.h>

#include "compiler/cli/commands.hpp"
#include "compiler/cli/public_ops.hpp"
#include "compiler/cli/python_ops.hpp"
#include "compiler/cli/schema.hpp"
#include "compiler/cli/text.hpp"
#include "ir/ops/op.hpp"

namespace ingot::cli {
namespace {

using Rule = ir::AttributeRule;

std::string arguments_text(const ir::Op& op) {
  std::vector<std::string> names;
  for (const ir::Argument& argument : op.arguments) {
    std::string name(argument.name);
    if (argument.count == ir::Argument::many) name += "…";
    names.push_back(argument.count == ir::Argument::optional ? '[' + name + ']' : name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string_view kind_text(Rule::Kind kind) {
  switch (kind) {
    case Rule::integer:
      return "integer";
    case Rule::integers:
      return "list of integers";
    case Rule::per_axis:
      return "integer, or one per spatial axis";
    case Rule::number:
      return "number";
    case Rule::numbers:
      return "list of numbers";
    case Rule::tensor:
      return "number or nested lists";
    case Rule::flag:
      return "true or false";
    case Rule::dtype:
      return "dtype";
    case Rule::shape:
      return "shape";
    case Rule::new_shape:
      return "shape, with at most one -1";
    case Rule::text:
      return "string";
    case Rule::init:
      return "as a parameter's";
    case Rule::function:
      return "a function's name";
  }
  throw std::logic_error("an attribute of no known kind");
}

std::string default_text(const Rule& rule) {
  const bool has_default = rule.fallback != Rule::required && rule.fallback != Rule::optional;
  return fmt::format("{}{}", has_default ? "default " : "", rule.fallback);
}

std::string dtypes_text(const ir::Op& op) {
  return op.accepts == ir::any_kind ? "any" : to_string(op.accepts);
}

std::string listing() {
  std::string text;
  for (const ir::OpGroup& group : ir::op_table()) {
    Rows rows;
    for (const ir::Op* op : public_ops(group))
      rows.push_back({std::string(op->name), std::string(op->summary)});
    text += fmt::format("{}\n{}\n", group.title, table(rows));
  }
  return text + "'ingot ops NAME' shows an op's arguments and attributes.\n";
}

std::string description(const std::string& name) {
  const ir::Op* op = ir::find_op(ir::lowercase(name));
  if (op == nullptr || op->build == nullptr) throw ir::Error(compiler::unknown_op(name));
  std::string text = fmt::format("{}({})\n  {}\n", op->name, arguments_text(*op), op->summary);
  if (!op->arguments.empty()) text += fmt::format("\ndtypes\n  {}\n", dtypes_text(*op));
  Rows rows;
  for (const Rule& rule : attributes_of(*op)) {
    rows.push_back({std::string(rule.name), std::string(kind_text(rule.kind)), default_text(rule)});
  }
  return rows.empty() ? text : text + "\nattributes\n" + table(rows);
}

std::string markdown_cell(std::string_view text) {
  std::string cell;
  for (const char c : text) cell.append(c == '|' ? "\\" : "").push_back(c);
  return cell;
}

std::string markdown() {
  std::string text = R"(# Ops

<!-- Written by `ingot ops --markdown` from the op table in ir/ops. Change the table, and run that again. -->

A node is `{"op": NAME, "args": [ARGUMENTS], ATTRIBUTES}`. Brackets mark an optional argument, and `…` one or more.
Elementwise ops broadcast as NumPy does. Value arguments share one dtype, of a kind that the table lists. Nodes with
the same `share` use the same parameters. `ingot ops NAME` shows one op in a terminal.
)";
  for (const ir::OpGroup& group : ir::op_table()) {
    text +=
        fmt::format("\n## {}\n\n| Op | Arguments | Attributes | Dtypes | Meaning |\n|---|---|---|---|---|\n",
                    group.title);
    for (const ir::Op* op : public_ops(group)) {
      std::vector<std::string> attributes;
      for (const Rule& rule : attributes_of(*op)) {
        attributes.push_back(
            fmt::format("`{}`: {} ({})", rule.name, kind_text(rule.kind), default_text(rule)));
      }
      text += fmt::format("| `{}` | {} | {} | {} | {} |\n", op->name, arguments_text(*op),
                          fmt::join(attributes, "<br>"), op->arguments.empty() ? "" : dtypes_text(*op),
                          markdown_cell(op->summary));
    }
  }
  return text;
}

}  // namespace

void execute(const OpsCommand& command) {
  if (command.schema) return fmt::print("{}", graph_schema());
  if (command.python) return fmt::print("{}", python_ops());
  if (command.markdown) return fmt::print("{}", markdown());
  fmt::print("{}", command.name.empty() ? listing() : description(command.name));
}

}  // namespace ingot::cli
