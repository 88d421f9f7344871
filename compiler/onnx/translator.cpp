#include "compiler/onnx/translator.hpp"

#include <algorithm>
#include <cctype>

namespace ingot::onnx_import {
namespace {

std::string_view label(const ModelNode& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

std::string why_unsupported(const ModelNode& node) {
  static const std::set<std::string_view> sized_by_data = {"Compress", "NonMaxSuppression", "NonZero",
                                                           "Unique"};
  const std::string cut = fmt::format("cut the model before it, as with --output '{}'",
                                      node.inputs.empty() ? "" : node.inputs[0]);
  if (sized_by_data.contains(node.op)) return "the size of its result depends on the data; " + cut;
  if (node.op == "ai.onnx.ml.ZipMap") return "maps are not supported; export with zipmap=False, or " + cut;
  return "this op is not supported";
}

// "/layer1/conv/Conv_output_0" becomes "layer1_conv_Conv", and "173" from a Gemm becomes "Gemm_173".
std::string node_name(std::string_view output, const ModelNode& node) {
  if (output.ends_with("_output_0")) output.remove_suffix(std::string_view("_output_0").size());
  std::string name;
  for (const unsigned char c : output) {
    if (std::isalnum(c) != 0 || c >= 0x80) {
      name += static_cast<char>(c);
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  // Each helper node repeats its name, so an endless one would multiply.
  constexpr std::size_t longest = 200;
  std::string op = node.op.substr(node.op.rfind('.') + 1);  // without its domain
  if (name.empty() || name.size() > longest) return op;
  return std::isdigit(static_cast<unsigned char>(name.front())) != 0 ? op + "_" + name : name;
}

// A wider dtype stands in for the element types that have none. Only these two kinds of op may read them, as
// others would compute in that dtype's range.
bool decodes(std::string_view op) {
  return op == "Cast" || op.ends_with("QuantizeLinear") || op.ends_with("DequantizeLinear") ||
         op.ends_with("GatherBlockQuantized");
}

bool rearranges(std::string_view op) {
  static const std::set<std::string_view> ops = {"Flatten", "Gather",  "Identity",  "Reshape",
                                                 "Slice",   "Squeeze", "Transpose", "Unsqueeze"};
  return ops.contains(op);
}

// The value in the type that the model declares for it, if that is a narrow float.
Value as_output(const Value& x, const std::string& name, const ModelGraph& graph) {
  if (x.bits != 0) refuse("element type {} is not supported for an output", x.element_type().name());
  const auto declared = graph.narrow_outputs.find(name);
  return declared == graph.narrow_outputs.end() ? x : cast(x, declared->second);
}

// How to give a node the equal sizes that it wanted.
std::string advice_on(std::span<const Equation> equations) {
  if (equations.empty()) return "";
  const auto& [left, right, is_required] = equations.back();
  if (!is_required)
    return left.symbol() == nullptr || right.is_fixed()
               ? ""
               : fmt::format("; if {} is always {}, leave out its --dim", to_string(left), to_string(right));
  Dim excess = (left - right).without_factor();
  for (const ir::Symbol& shared : excess.symbols()) {
    if (const auto rest = exact_quotient(excess, Dim(shared)); rest && !rest->is_fixed()) excess = *rest;
  }
  const Dim range = excess - excess.constant_term();
  if (range.symbol() != nullptr && excess.constant_term() <= 0)
    return fmt::format("; it needs --dim {}={}", range.symbol()->name, -excess.constant_term());
  return "; fix the dims at sizes that fit, as with " + fixing_options(excess);
}

}  // namespace

const std::map<std::string_view, Operator>& operators() {
  static const auto table = [] {
    std::map<std::string_view, Operator> all;
    for (const auto group :
         {attention_operators,     classical_operators, control_operators,   convolution_operators,
          elementwise_operators,   fused_operators,     indexing_operators,  layout_operators,
          normalization_operators, pooling_operators,   product_operators,   quantised_operators,
          quantising_operators,    random_operators,    recurrent_operators, reduction_operators,
          resize_operators,        sampling_operators,  signal_operators,    source_operators}) {
      for (const Operator& op : group()) all.emplace(op.name, op);
    }
    return all;
  }();
  return table;
}

Translator::MaybeValues Translator::translate(const ModelGraph& graph, const MaybeValues& inputs) {
  scopes_.emplace_back();
  for (std::size_t i = 0; i < inputs.size(); ++i)
    bind(graph.inputs[i].name, inputs[i] ? *inputs[i] : refused);
  for (const Initializer& initializer : graph.initializers) {
    try {
      bind(initializer.name, initializers_.declare(initializer, draft_));
    } catch (const Refusal& refusal) {
      bind(initializer.name, Unreadable{refusal.what()});
    }
  }
  for (const ModelNode& node : graph.nodes) translate_node(node);
  MaybeValues outputs;
  for (const std::string& name : graph.outputs) {
    auto& output = outputs.emplace_back();
    try {
      draft_.set_stem("output");
      output = as_output(look_up(name), name, graph);
    } catch (const Refusal& refusal) {
      report(fmt::format("output '{}': {}", name, refusal.what()));
    } catch (const AlreadyReported&) {
      output.reset();
    }
  }
  scopes_.pop_back();
  return outputs;
}

Value Translator::look_up(const std::string& name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->find(name);
    if (found == scope->end()) continue;
    if (const auto* value = std::get_if<Value>(&found->second)) return *value;
    const Binding failed = std::exchange(found->second, {});
    if (const auto* tensor = std::get_if<Unreadable>(&failed))
      refuse("tensor '{}': {}", name, tensor->reason);
    throw AlreadyReported{};
  }
  scopes_.back().emplace(name, refused);
  refuse("nothing defines '{}', or it is computed from itself", name);
}

void Translator::bind(const std::string& name, const Binding& binding) {
  if (name.empty() || scopes_.back().try_emplace(name, binding).second) return;
  report(fmt::format("the name '{}' is given to two values", name));
}

void Translator::report(const ModelNode& node, const std::string& problem, bool is_unsupported) {
  // A node that no op translates has one cause, whatever advice goes with it.
  const auto [cause, is_new] =
      causes_.try_emplace({node.op, operators().contains(node.op) ? problem : ""}, problems_.size());
  if (is_new) {
    problems_.push_back({fmt::format("node '{}' ({}): {}", label(node), node.op, problem), is_unsupported});
  } else {
    ++problems_[cause->second].further_nodes;
  }
}

std::vector<std::string> Translator::messages(bool only_unsupported) const {
  std::vector<std::string> all;
  for (const auto& [message, is_unsupported, further] : problems_) {
    if (only_unsupported && !is_unsupported) continue;
    all.push_back(further == 0 ? message : fmt::format("{} (and so for {} more)", message, further));
  }
  return all;
}

// These checks need no operands, so they reach nodes that come after a refused one too.
const Operator* Translator::find_operator(const ModelNode& node) {
  const auto found = operators().find(node.op);
  if (found == operators().end()) {
    report(node, why_unsupported(node), true);
    return nullptr;
  }
  const Operator& op = found->second;
  std::vector<std::string> problems;
  if (model_.opset < op.since) {
    problems.push_back(fmt::format("this op is supported from opset {}, and the model has opset {}", op.since,
                                   model_.opset));
  }
  if (node.inputs.size() > op.most_inputs)
    problems.push_back(fmt::format("more than {} inputs are not supported", op.most_inputs));
  const std::string accepted = fmt::format(" {} ", op.attributes);
  for (const auto& [name, value] : node.attributes) {
    if (accepted.find(" " + name + " ") == std::string::npos)
      problems.push_back(fmt::format("attribute '{}' is not supported", name));
  }
  for (const std::string& problem : problems) report(node, problem, true);
  return problems.empty() ? &op : nullptr;
}

void Translator::translate_node(const ModelNode& node) {
  Values results;
  const std::size_t earlier_equations = draft_.equations().size();
  try {
    if (const Operator* op = find_operator(node)) results = apply(*op, node);
  } catch (const Refusal& refusal) {
    report(node, refusal.what() + advice_on(std::span(draft_.equations()).subspan(earlier_equations)), false);
  } catch (const AlreadyReported&) {
    results.clear();
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    bind(node.outputs[i], i < results.size() ? results[i] : refused);
}

Values Translator::apply(const Operator& op, const ModelNode& node) {
  Operation operation{
      node,   model_.opset,
      draft_, {},
      {},     [this](const ModelGraph& graph, const Values& in) {
                        return translate_subgraph(graph, in); }};
  const std::size_t first_new = draft_.nodes().size();
  draft_.set_stem(node_name(node.outputs.empty() ? "" : node.outputs.front(), node));
  for (const std::string& name : node.inputs) {
    const auto& stored =
        operation.stored_operands.emplace_back(name.empty() ? std::nullopt : std::optional(look_up(name)));
    operation.operands.push_back(stored ? std::optional(widened(*stored)) : std::nullopt);
    if (stored && stored->bits != 0 && !decodes(node.op) && !rearranges(node.op))
      refuse("input '{}' is {}, which this op is not supported for", name, stored->element_type().name());
  }
  Values results = op.translate(operation).values;
  if (rearranges(node.op)) results.front().bits = operation.input(0).bits;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (!operation.wants_output(i)) continue;
    if (i >= results.size()) refuse("its output {}, '{}', is not supported", i, node.outputs[i]);
    Node& result = *results[i].node;
    if (result.index >= first_new && result.kind == Node::Kind::op)
      result.name = node_name(node.outputs[i], node);
  }
  return results;
}

Values Translator::translate_subgraph(const ModelGraph& graph, const Values& inputs) {
  if (graph.inputs.size() != inputs.size()) {
    refuse("its body takes {} inputs, but is given {}", graph.inputs.size(), inputs.size());
  }
  std::string stem = draft_.stem();
  const MaybeValues outputs = translate(graph, {inputs.begin(), inputs.end()});
  draft_.set_stem(std::move(stem));
  Values values;
  for (const auto& output : outputs) {
    if (!output) throw AlreadyReported{};
    values.push_back(widened(*output));
  }
  return values;
}

}  // namespace ingot::onnx_import
