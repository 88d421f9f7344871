#include "compiler/onnx/torch_script.hpp"

#include <algorithm>

#include "compiler/onnx/stored.hpp"

namespace ingot::onnx_import {

void separate_equal_tensors(Model& model, std::size_t most_bytes) {
  if (!model.is_from_pytorch || model.has_marks) return;
  ModelGraph& graph = model.graph;
  std::map<std::string, SharedTensor> originals;
  for (const Initializer& each : graph.initializers) {
    if (each.values() != nullptr && !each.is_input && each.bits == 0)
      originals[each.name] = std::get<SharedTensor>(each.tensor);
  }
  // The copies come first. An Identity of the module's own is named after its scope, as "/fc/Identity".
  std::size_t bytes = 0;
  auto node = graph.nodes.begin();
  for (; node != graph.nodes.end(); ++node) {
    if (node->op != "Identity" || node->inputs.size() != 1 || node->outputs.size() != 1) break;
    const auto original = originals.find(node->inputs.front());
    if (original == originals.end() || node->name.starts_with('/')) break;
    bytes += original->second->data.size();
    if (bytes > most_bytes) break;
    graph.initializers.push_back({.name = node->outputs.front(), .tensor = original->second});
  }
  graph.nodes.erase(graph.nodes.begin(), node);
}

bool is_made_up(std::string_view name) {
  if (name.starts_with("onnx::") || name.starts_with('/')) return true;
  if (name.starts_with("val_")) name.remove_prefix(std::string_view("val_").size());
  return name.find_first_not_of("0123456789") == std::string_view::npos;
}

std::vector<std::pair<std::string, std::string>> folded_twins(const ModelGraph& graph) {
  std::vector<std::pair<std::string, std::string>> twins;
  std::map<std::size_t, std::vector<const Initializer*>> earlier_by_size;
  for (const Initializer& each : graph.initializers) {
    const Tensor* values = each.values();
    // Fresh layers have equal ones and zeros without being tied.
    if (values == nullptr || !is_float(values->dtype) || is_uniform(*values)) continue;
    auto& earlier = earlier_by_size[values->data.size()];
    for (const Initializer* other : earlier) {
      if (!is_made_up(each.name) && !is_made_up(other->name)) continue;
      if (values->data == other->values()->data || is_transpose_of(*values, *other->values())) {
        twins.emplace_back(other->name, each.name);
        break;
      }
    }
    earlier.push_back(&each);
  }
  return twins;
}

}  // namespace ingot::onnx_import
