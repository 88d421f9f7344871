#include "compiler/onnx/initializers.hpp"

#include <map>
#include <set>
#include <unordered_map>

#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

bool takes_weights(std::string_view op) {
  static const std::set<std::string_view> ops = {
      "BatchNormalization", "Conv", "ConvTranspose",      "GRU",    "Gemm",
      "GroupNormalization", "LSTM", "LayerNormalization", "MatMul", "PRelu",
      "RMSNormalization",   "RNN"};
  return ops.contains(op);
}

bool takes_statistics(std::string_view op, std::size_t position) {
  static const std::map<std::string_view, std::size_t> first_position = {
      {"BatchNormalization", 3}, {"Clip", 1},     {"DequantizeLinear", 1}, {"QuantizeLinear", 1},
      {"RotaryEmbedding", 1},    {"Attention", 3}};
  const auto found = first_position.find(op);
  return found != first_position.end() && position >= found->second;
}

// A mask has zeros, and beside them only ones or only numbers that stand for minus infinity.
bool is_mask(const Tensor& tensor) {
  constexpr double very_negative = -1e4;
  const Index count = product(tensor.shape);
  Index zeros = 0;
  Index ones = 0;
  for (Index position = 0; position < count; ++position) {
    const double x = element(tensor, position).real;
    if (x != 0 && x != 1 && !(x <= very_negative)) return false;
    zeros += x == 0 ? 1 : 0;
    ones += x == 1 ? 1 : 0;
  }
  return zeros > 0 && zeros < count && (ones == 0 || zeros + ones == count);
}

}  // namespace

Initializers::Initializers(const ModelGraph& graph) : all_(graph.initializers) {
  std::unordered_map<std::string_view, const Initializer*> by_name;
  for (const Initializer& initializer : graph.initializers) by_name[initializer.name] = &initializer;
  // PyTorch puts its copies first. Their number is bounded, since each is written out in full.
  constexpr std::size_t most_copied_bytes = std::size_t{1} << 28;
  std::size_t copied_bytes = 0;
  for (const ModelNode& node : graph.nodes) {
    if (node.op != "Identity" || node.inputs.size() != 1 || node.outputs.size() != 1) break;
    const auto source = by_name.find(node.inputs[0]);
    const auto* tensor =
        source == by_name.end() ? nullptr : std::get_if<SharedTensor>(&source->second->tensor);
    if (tensor == nullptr || (copied_bytes += (*tensor)->data.size()) > most_copied_bytes) continue;
    all_.push_back({node.outputs[0], *tensor});
    copies_.insert(&node);
  }
  for (const ModelNode& node : graph.nodes) {
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
      if (takes_weights(node.op)) weights_.insert(node.inputs[position]);
      if (takes_statistics(node.op, position)) statistics_.insert(node.inputs[position]);
    }
  }
}

Value Initializers::declare(const std::string& name, const SharedTensor& tensor, Draft& draft) const {
  const Index count = product(tensor->shape);
  const bool is_weight = weights_.contains(name) || name.ends_with("weight") || name.ends_with("bias");
  const bool is_scale = count <= 1 && !is_weight;
  const bool is_small_integer = count <= limit::known_elements && !is_float(tensor->dtype);
  if (is_scale || is_small_integer) {
    Value constant = draft.constant(tensor);
    constant.node->name = name;
    return constant;
  }
  const bool is_fixed = statistics_.contains(name) || (!is_weight && is_mask(*tensor));
  return draft.parameter(name, tensor, is_float(tensor->dtype) && !is_fixed);
}

}  // namespace ingot::onnx_import
