#include "compiler/onnx/uses.hpp"

#include <algorithm>
#include <span>

namespace ingot::onnx_import {
namespace {

// Whether the op gives the elements of this operand again, in another arrangement or precision.
bool passes_on(std::string_view op, std::size_t position) {
  static const std::set<std::string_view> ops = {"Cast",
                                                 "CastLike",
                                                 "DepthToSpace",
                                                 "DequantizeLinear",
                                                 "Expand",
                                                 "Flatten",
                                                 "Gather",
                                                 "Identity",
                                                 "Pad",
                                                 "QuantizeLinear",
                                                 "Reshape",
                                                 "Slice",
                                                 "SpaceToDepth",
                                                 "Split",
                                                 "Squeeze",
                                                 "Tile",
                                                 "Transpose",
                                                 "Unsqueeze",
                                                 "com.microsoft.DequantizeLinear",
                                                 "com.microsoft.QuantizeLinear"};
  return op == "Concat" || (position == 0 && ops.contains(op));
}

// Whether the operand only sets a shape, a type or a mode.
bool is_setting(std::string_view op, std::size_t position) {
  static const std::set<std::string_view> of_all = {"Range", "Shape", "Size"};
  static const std::set<std::string_view> after_first = {"CastLike", "Dropout", "Resize", "Upsample"};
  return of_all.contains(op) || (position > 0 && after_first.contains(op)) ||
         (op == "OneHot" && position == 1);
}

// The use that an op's definition gives to an operand.
Use declared_use(std::string_view op, std::size_t position) {
  using enum Use;
  static const std::map<std::string_view, std::vector<Use>> operands = {
      {"BatchNormalization", {other, norm_scale, bias, running_mean, running_variance}},
      {"Clip", {other, range, range}},
      {"Conv", {other, weight, bias}},
      {"ConvInteger", {other, weight, range, range}},
      {"ConvTranspose", {other, weight, bias}},
      {"DequantizeLinear", {other, range, range}},
      {"GRU", {other, weight, weight, bias}},
      {"Gemm", {other, weight, bias}},
      {"GroupNormalization", {other, norm_scale, bias}},
      {"InstanceNormalization", {other, norm_scale, bias}},
      {"LSTM", {other, weight, weight, bias, other, other, other, weight}},
      {"LayerNormalization", {other, norm_scale, bias}},
      {"MatMul", {other, weight}},
      {"MatMulInteger", {other, weight, range, range}},
      {"PRelu", {other, weight}},
      {"QLinearConv", {other, range, range, weight, range, range, range, range, bias}},
      {"QLinearMatMul", {other, range, range, weight, range, range, range, range}},
      {"QuantizeLinear", {other, range, range}},
      {"RMSNormalization", {other, norm_scale}},
      {"RNN", {other, weight, weight, bias}},
      {"com.microsoft.Attention", {other, weight, bias}},
      {"com.microsoft.BiasGelu", {other, bias}},
      {"com.microsoft.DequantizeLinear", {other, range, range}},
      {"com.microsoft.DynamicQuantizeMatMul", {other, weight, range, range, bias}},
      {"com.microsoft.EmbedLayerNormalization", {other, other, weight, weight, weight, norm_scale, bias}},
      {"com.microsoft.FastGelu", {other, bias}},
      {"com.microsoft.GatherBlockQuantized", {weight, other, range, range}},
      {"com.microsoft.MatMulIntegerToFloat", {other, weight, range, range, range, range, bias}},
      {"com.microsoft.MatMulNBits", {other, weight, range, range, other, bias}},
      {"com.microsoft.MultiHeadAttention", {other, other, other, bias}},
      {"com.microsoft.QGemm", {other, range, range, weight, range, range, bias, range, range}},
      {"com.microsoft.QuantizeLinear", {other, range, range}},
      {"com.microsoft.SkipLayerNormalization", {other, other, norm_scale, bias, bias}}};
  // The only floats that these ops read are scales.
  if (op.starts_with("com.microsoft.QLinear")) return range;
  const auto found = operands.find(op);
  return found != operands.end() && position < found->second.size() ? found->second[position] : other;
}

// Finds the layers of a model, also those that an exporter writes as several nodes.
class Layers {
 public:
  explicit Layers(const ModelGraph& model) {
    for (const ModelGraph* graph : graphs_within(model)) {
      for (const Initializer& initializer : graph->initializers)
        sources_[initializer.name] = initializer.values();
      for (const ModelNode& node : graph->nodes) add(node);
    }
  }

  // Empty where the operand has no use of its own.
  [[nodiscard]] std::optional<Use> use(const ModelNode& node, std::size_t position) const {
    const std::string& operand = node.inputs[position];
    if (is_setting(node.op, position)) return std::nullopt;
    if (position == 0 && is_embedding(node)) return Use::weight;
    if (passes_on(node.op, position) && (node.op != "Concat" || is_stored(node))) return std::nullopt;
    if (!sources_.contains(operand)) return Use::other;
    if (node.op == "Einsum" && node.inputs.size() > 1) return Use::weight;
    if (node.inputs.size() < 2 || position > 1) return declared_use(node.op, position);

    const std::string& partner = node.inputs[1 - position];
    if ((node.op == "MatMul" || node.op == "Gemm") && !sources_.contains(partner)) return Use::weight;
    if (node.op == "Mul" && is_vector(operand) && is_normalised(partner)) return Use::norm_scale;
    if (node.op == "Add" && is_vector(operand) && lacks_bias(partner)) return Use::bias;
    return declared_use(node.op, position);
  }

 private:
  void add(const ModelNode& node) {
    const bool is_source = is_stored(node);
    const Tensor* source = is_source && !node.inputs.empty() ? sources_.at(node.inputs.front()) : nullptr;
    for (const std::string& output : node.outputs) {
      if (output.empty()) continue;
      producers_[output] = &node;
      if (is_source) sources_[output] = source;
    }
  }

  // Whether the node's results are stored tensors, rearranged.
  [[nodiscard]] bool is_stored(const ModelNode& node) const {
    if (node.inputs.empty()) return node.op == "Constant";
    if (!passes_on(node.op, 0) || is_embedding(node)) return false;
    const auto moved = std::span(node.inputs).first(node.op == "Concat" ? node.inputs.size() : 1);
    return std::ranges::all_of(moved, [&](const std::string& name) { return sources_.contains(name); });
  }

  [[nodiscard]] const Tensor* source_of(const std::string& name) const {
    const auto found = sources_.find(name);
    return found == sources_.end() ? nullptr : found->second;
  }

  [[nodiscard]] bool is_embedding(const ModelNode& node) const {
    if (node.op != "Gather" || node.inputs.empty()) return false;
    const auto axis = node.attributes.find("axis");
    const Index* number = axis == node.attributes.end() ? nullptr : std::get_if<Index>(&axis->second);
    const Tensor* table = source_of(node.inputs.front());
    return table != nullptr && table->shape.size() == 2 && (number == nullptr || *number == 0);
  }

  // A scalar does not count as a vector: beside a layer it is as often a fixed factor.
  [[nodiscard]] bool is_vector(const std::string& name) const {
    const Tensor* tensor = source_of(name);
    return tensor != nullptr && !tensor->shape.empty() &&
           std::ranges::count(tensor->shape, 1) >= std::ssize(tensor->shape) - 1;
  }

  // The node that computes a value, behind the few reshapes and casts that exporters put within a layer.
  [[nodiscard]] const ModelNode* producer_of(const std::string& name) const {
    constexpr int most_steps = 4;
    auto found = producers_.find(name);
    for (int step = 0; step < most_steps && found != producers_.end(); ++step) {
      const ModelNode& node = *found->second;
      if (node.inputs.empty() || (node.op != "Reshape" && node.op != "Cast")) return &node;
      found = producers_.find(node.inputs.front());
    }
    return nullptr;
  }

  // Whether the first op gives the value, the second gives one of its operands, and so on.
  [[nodiscard]] bool comes_from(const std::string& name, std::span<const std::string_view> ops) const {
    if (ops.empty()) return true;
    const ModelNode* node = producer_of(name);
    if (node == nullptr || node->op != ops.front()) return false;
    const auto operands = std::span(node->inputs).first(std::min<std::size_t>(node->inputs.size(), 2));
    return std::ranges::any_of(operands, [&](const std::string& x) { return comes_from(x, ops.subspan(1)); });
  }

  // Group norm, and layer and RMS norm as they are spelled where the opset lacks them.
  [[nodiscard]] bool is_normalised(const std::string& name) const {
    static const std::vector<std::vector<std::string_view>> spellings = {
        {"InstanceNormalization"},
        {"Div", "Sqrt", "Add", "ReduceMean"},
        {"Mul", "Div", "Sqrt", "Add", "ReduceMean"},
        {"Mul", "Reciprocal", "Sqrt", "Add", "ReduceMean"}};
    return std::ranges::any_of(spellings, [&](const auto& ops) { return comes_from(name, ops); });
  }

  // Whether the value is what a layer has after its weight, and before its bias.
  [[nodiscard]] bool lacks_bias(const std::string& name) const {
    static const std::set<std::string_view> products = {"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"};
    const ModelNode* node = producer_of(name);
    if (node == nullptr || node->inputs.size() != 2) return false;
    const std::string& a = node->inputs[0];
    const std::string& b = node->inputs[1];
    if (node->op == "Mul") return (is_vector(a) && is_normalised(b)) || (is_vector(b) && is_normalised(a));
    return products.contains(node->op) && (sources_.contains(a) || sources_.contains(b));
  }

  std::unordered_map<std::string, const ModelNode*> producers_;
  // Values that are stored tensors rearranged, each with its initializer, or null for a Constant node.
  std::unordered_map<std::string, const Tensor*> sources_;
};

}  // namespace

// Readers come after what they read, so one backward sweep carries every use to its tensor.
Uses::Uses(const ModelGraph& graph) {
  const Layers layers(graph);
  const auto graphs = graphs_within(graph);
  for (auto each = graphs.rbegin(); each != graphs.rend(); ++each) {
    for (const std::string& output : (*each)->outputs) uses_[output].insert(Use::other);
    for (auto node = (*each)->nodes.rbegin(); node != (*each)->nodes.rend(); ++node) {
      std::set<Use> of_results;
      for (const std::string& output : node->outputs)
        of_results.insert(uses_[output].begin(), uses_[output].end());
      for (std::size_t position = 0; position < node->inputs.size(); ++position) {
        std::set<Use>& uses = uses_[node->inputs[position]];
        if (const auto use = layers.use(*node, position)) {
          uses.insert(*use);
        } else if (passes_on(node->op, position)) {
          uses.insert(of_results.begin(), of_results.end());
        }
      }
    }
  }
}

bool Uses::has(const std::string& name, Use use) const {
  const auto found = uses_.find(name);
  return found != uses_.end() && found->second.contains(use);
}

bool Uses::is_layer_parameter(const std::string& name) const {
  return has(name, Use::weight) || has(name, Use::bias) || has(name, Use::norm_scale);
}

bool Uses::is_statistic_or_range(const std::string& name) const {
  return has(name, Use::running_mean) || has(name, Use::running_variance) || has(name, Use::range);
}

}  // namespace ingot::onnx_import
