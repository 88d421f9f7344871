#include "compiler/onnx/edits.hpp"

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/order.hpp"
#include "compiler/onnx/refusal.hpp"
#include "compiler/reader/scanning.hpp"
#include "ingot/pattern.hpp"

namespace ingot::onnx_import {
namespace {

std::vector<std::string> input_names(const ModelGraph& graph) {
  std::vector<std::string> names;
  names.reserve(graph.inputs.size());
  for (const ModelInput& input : graph.inputs) names.push_back(input.name);
  return names;
}

// `to`, with each * replaced by what the same * of `from` matches in `name`, which it must match.
std::string renamed(std::string_view name, std::string_view from, std::string_view to) {
  const std::size_t star = from.find('*');
  if (star == std::string_view::npos) return std::string(to);
  name.remove_prefix(star);
  from.remove_prefix(star + 1);
  std::size_t length = 0;
  while (!ingot::detail::matches(from, name.substr(length))) ++length;
  const std::size_t place = to.find('*');
  return fmt::format("{}{}{}", to.substr(0, place), name.substr(0, length),
                     renamed(name.substr(length), from, to.substr(place + 1)));
}

std::optional<Scalar> scalar_from(const std::string& text, DType dtype) {
  if (is_float(dtype)) {
    const auto real = compiler::number_from<double>(text);
    return real ? std::optional(Scalar::of(*real, dtype)) : std::nullopt;
  }
  const std::string word = ir::lowercase(text);
  const auto integer = compiler::number_from<Index>(word == "true" ? "1" : word == "false" ? "0" : word);
  if (!integer || Scalar::of(*integer).as(dtype).integer() != *integer) return std::nullopt;
  return Scalar::of(*integer);
}

}  // namespace

StatePairs pair_state(const ModelGraph& graph, const std::vector<StatePattern>& patterns) {
  StatePairs pairs;
  for (const auto& [from, to] : patterns) {
    const std::string option = fmt::format("--state '{}={}'", from, to);
    if (std::ranges::count(from, '*') != std::ranges::count(to, '*'))
      refuse("{} needs as many * on each side", option);
    std::vector<std::string> matched = input_names(graph);
    std::erase_if(matched, [&pattern = from](const std::string& name) {
      return !ingot::detail::matches(pattern, name);
    });
    if (matched.empty())
      refuse("{} matches no input; the model has {}", option, quoted_names(input_names(graph)));
    for (const std::string& input : matched) {
      const std::string output = renamed(input, from, to);
      if (!ir::contains(graph.outputs, output))
        refuse("{} pairs '{}' with '{}', but the outputs are {}", option, input, output,
               quoted_names(graph.outputs));
      if (pairs.emplace(input, output).first->second != output)
        refuse("{} pairs '{}' with '{}', but it is paired with '{}' already", option, input, output,
               pairs[input]);
    }
  }
  return pairs;
}

void set_scalar(ModelGraph& graph, const std::string& name, const std::string& number) {
  const auto input = std::ranges::find(graph.inputs, name, &ModelInput::name);
  const auto with_default = std::ranges::find(graph.initializers, name, &Initializer::name);
  DType dtype{};
  Ints shape;
  if (input != graph.inputs.end() && std::holds_alternative<DType>(input->dtype)) {
    dtype = std::get<DType>(input->dtype);
    for (const ModelAxis& axis : input->axes) shape.push_back(axis.size.value_or(1));
    graph.inputs.erase(input);
  } else if (with_default != graph.initializers.end() && with_default->is_input &&
             with_default->values() != nullptr) {
    dtype = with_default->values()->dtype;
    shape = with_default->values()->shape;
    graph.initializers.erase(with_default);
  } else {
    refuse("--set {}: the model has no such input of numbers; it has {}", name,
           quoted_names(input_names(graph)));
  }
  if (product(shape) != 1)
    refuse("--set {}: that input is {}, and only a scalar can be set", name, ingot::describe(dtype, shape));
  const std::optional<Scalar> value = scalar_from(number, dtype);
  if (!value) refuse("--set {}: that input is {}, which cannot hold '{}'", name, name_of(dtype), number);
  const auto tensor = std::make_shared<Tensor>(tensor_of(dtype, shape, {*value}));
  graph.nodes.insert(graph.nodes.begin(), ModelNode{name, "Constant", {}, {name}, {{"value", tensor}}});
}

void cut_at(ModelGraph& graph, const std::vector<std::string>& outputs, const StatePairs& state) {
  std::map<std::string, const ModelNode*> producers;
  std::vector<std::string> tensors = input_names(graph);
  for (const Initializer& initializer : graph.initializers) tensors.push_back(initializer.name);
  for (const ModelNode& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty() && producers.emplace(name, &node).second) tensors.push_back(name);
    }
  }
  for (const std::string& name : outputs) {
    if (!ir::contains(tensors, name))
      refuse("--output {}: the model has no such tensor{}", name, compiler::suggestion(name, tensors));
  }
  graph.outputs = outputs;
  std::set<std::string> needed;
  for (std::vector<std::string> pending = outputs; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name.empty() || !needed.insert(name).second) continue;
    if (state.contains(name)) graph.outputs.push_back(pending.emplace_back(state.at(name)));
    if (producers.contains(name))
      std::ranges::move(names_read_by(*producers[name]), std::back_inserter(pending));
  }
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::erase_if(graph.nodes,
                [&](const ModelNode& node) { return std::ranges::none_of(node.outputs, is_needed); });
  std::erase_if(graph.inputs, [&](const ModelInput& input) { return !is_needed(input.name); });
}

}  // namespace ingot::onnx_import
