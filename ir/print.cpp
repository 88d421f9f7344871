#include "ir/print.hpp"

#include <fmt/ranges.h>

#include "ir/op.hpp"
#include "ir/schedule.hpp"

namespace ingot::ir {
namespace {

std::string numbers_text(const Node& node) {
  constexpr std::size_t shown = 8;
  std::vector<std::string> numbers;
  for (const Number number : node.attributes.numbers) {
    numbers.push_back(numbers.size() < shown ? to_string(number, node.type.dtype) : "...");
    if (numbers.size() > shown) break;
  }
  return fmt::format("{}", fmt::join(numbers, ","));
}

std::string attributes_text(const Node& node) {
  const Attributes& a = node.attributes;
  std::string text;
  if (a.role != Role::none) text += fmt::format(" {}", to_string(a.role));
  if (!a.text.empty()) text += fmt::format(" '{}'", a.text);
  if (!a.axes.empty()) text += fmt::format(" axes={}", fmt::join(a.axes, ","));
  if (a.start != 0) text += fmt::format(" start={}", a.start);
  if (a.step != 0) text += fmt::format(" step={}", a.step);
  for (const Window& w : a.windows) text += fmt::format(" window={}:{}:{}", w.size, w.stride, w.dilation);
  if (!a.numbers.empty()) text += " {" + numbers_text(node) + '}';
  if (a.flag) text += " flag";
  return text;
}

std::string expression(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (node.op->name == "argument") return node.attributes.text;
  if (node.op->name == "constant") return numbers_text(node);
  std::vector<std::string> operands;
  for (const NodeId operand : node.operands) operands.push_back(expression(graph, operand));
  return fmt::format("{}({})", node.op->name, fmt::join(operands, ", "));
}

}  // namespace

std::string_view to_string(Role role) {
  constexpr std::array names = {"",     "input",  "param",      "state",      "prepared",    "output",
                                "loss", "update", "param_grad", "input_grad", "accumulator", "saturation"};
  return names.at(static_cast<std::size_t>(role));
}

std::string to_string(const Graph& graph) {
  const std::vector<bool> live = ancestors(graph, result_nodes(graph));
  std::vector<std::string> names(graph.size());
  std::string text;
  for (NodeId id = 0, number = 0; id < graph.size(); ++id) {
    if (!live[id]) continue;
    const Node& node = graph.node(id);
    names[id] = fmt::format("%{}", number++);
    std::vector<std::string_view> operands;
    for (const NodeId operand : node.operands) operands.emplace_back(names[operand]);
    text += fmt::format("{}: {} = {}({}){}", names[id], to_string(node.type), node.op->name,
                        fmt::join(operands, ", "), attributes_text(node));
    if (!operands.empty())
      text += fmt::format("  ; {}{}", node.origin->is_gradient ? "grad " : "", node.origin->name);
    text += '\n';
  }
  for (const Result& result : graph.results) {
    text += fmt::format("{} '{}' = {}\n", to_string(result.role), result.name, names[result.node]);
  }
  return text;
}

std::string to_expressions(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Result& result : graph.results)
    lines.push_back(result.name + " = " + expression(graph, result.node));
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace ingot::ir
