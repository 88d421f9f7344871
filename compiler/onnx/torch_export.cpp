#include "compiler/onnx/torch_export.hpp"

#include <algorithm>
#include <tuple>

#include "compiler/onnx/stored.hpp"

namespace ingot::onnx_import {
namespace {

// The optimiser merges equal tensors of up to this many elements, and folds the ops on them.
constexpr Index most_merged_elements = 1024;

bool is_small(const Tensor* tensor) {
  return tensor != nullptr && product(tensor->shape) <= most_merged_elements;
}

// "layers.0.bias" is the attribute "bias" of the module "layers.0.".
std::string_view module_of(std::string_view name) { return name.substr(0, name.rfind('.') + 1); }
std::string_view attribute_of(std::string_view name) { return name.substr(module_of(name).size()); }

// A node, and which of its operands.
using Reading = std::pair<const ModelNode*, std::size_t>;
using Readings = std::map<std::string, std::vector<Reading>>;

Readings readings_in(const ModelGraph& model) {
  Readings readings;
  for (const ModelGraph* graph : graphs_within(model)) {
    for (const ModelNode& node : graph->nodes) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) readings[node.inputs[i]].emplace_back(&node, i);
    }
  }
  return readings;
}

// `folded_from` lists operands but no op. A value is named after the op that made it, though, and the only
// unnamed one between a parameter and a MatMul is the transpose in `linear`.
bool is_named_as_transpose(const std::string& name, const std::vector<Reading>& readings) {
  static const std::set<std::string> transposes = {"m_t", "numpy_t", "permute", "t", "transpose"};
  const std::string op = name.substr(0, name.find_last_not_of("_0123456789") + 1);
  const auto is_right_factor = [](const Reading& x) { return x.first->op == "MatMul" && x.second == 1; };
  return transposes.contains(op) || (op == "val" && std::ranges::any_of(readings, is_right_factor));
}

bool is_optimised(const Model& model) {
  return model.has_restored_parameters ||
         std::ranges::any_of(model.graph.initializers, [&](const Initializer& initializer) {
           return !initializer.folded_from.empty() || model.module_tensor(initializer.name) == nullptr;
         });
}

// Compares the tensors that the module had with those that the file has.
//
// No file says whether it was optimised, and a plain net may show no trace either way. There a tensor is
// absent for one of these causes, which mostly leave different shapes behind:
//
//   merged   The first of the equal tensors stays, and has several readers.
//   tied     The last of the tensor's names stays, and has several readers.
//   dropped  It was a zero bias, a factor of one or a batch norm. The rest of its module mostly stays.
//   unused   Its whole module is absent.
class Inventory {
 public:
  explicit Inventory(const Model& model)
      : readings_(readings_in(model.graph)), is_optimised_(is_optimised(model)) {
    for (const Initializer& initializer : model.graph.initializers) {
      const Tensor* values = initializer.values();
      if (initializer.is_folded() && values != nullptr && is_float(values->dtype)) {
        folded_.insert(initializer.folded_from.begin(), initializer.folded_from.end());
      }
      if (!initializer.is_folded()) present_[initializer.name] = &initializer;
      if (initializer.is_restored) add_readings_of_transposes(initializer.name);
    }
    for (const ModuleTensor& tensor : model.module_tensors) {
      if (present_.contains(tensor.name)) {
        used_modules_.insert(module_of(tensor.name));
        if (readings_[tensor.name].size() > 1) shared_.push_back(&tensor);
      } else if (attribute_of(tensor.name) == "num_batches_tracked") {
        used_modules_.insert(module_of(tensor.name));
      } else if (!folded_.contains(tensor.name)) {
        absent_.push_back(&tensor);
      }
    }
    for (const ModuleTensor* tensor : shared_) {
      if (may_stand_for_another(*tensor)) merged_.insert(tensor);
    }
  }

  [[nodiscard]] bool is_spoilt(const ModuleTensor& tensor) const {
    if (folded_.contains(tensor.name) || merged_.contains(&tensor)) return true;
    if (const auto found = present_.find(tensor.name); found != present_.end()) {
      // A convolution that took in a batch norm keeps its weights' names, but not their marks.
      return found->second->mark == Mark::missing;
    }
    if (is_optimised_ || (!merged_.empty() && *merged_.begin() < &tensor)) return true;
    const auto is_alias = [&](const ModuleTensor* shared) { return may_be_tied(tensor, *shared); };
    return used_modules_.contains(module_of(tensor.name)) && std::ranges::none_of(shared_, is_alias);
  }

 private:
  // A restored parameter has the readers that its transposes had.
  void add_readings_of_transposes(const std::string& name) {
    std::vector<Reading> all;
    for (const auto& [transpose, position] : readings_[name]) {
      for (const std::string& output : transpose->outputs) {
        all.insert(all.end(), readings_[output].begin(), readings_[output].end());
      }
    }
    readings_[name] = all;
  }

  static bool may_be_tied(const ModuleTensor& absent, const ModuleTensor& shared) {
    return &absent < &shared && attribute_of(absent.name) == attribute_of(shared.name);
  }

  // A module that is called twice reads its tensors alike.
  [[nodiscard]] bool is_read_alike(const std::string& name) const {
    const auto key = [&](const Reading& reading) {
      const ModelNode& node = *reading.first;
      std::vector<std::string> stored = node.inputs;
      std::erase_if(stored, [&](const std::string& x) { return !present_.contains(x); });
      return std::tuple(node.op, reading.second, stored);
    };
    const auto& all = readings_.at(name);
    return std::ranges::all_of(all, [&](const Reading& reading) { return key(reading) == key(all.front()); });
  }

  [[nodiscard]] bool may_stand_for_another(const ModuleTensor& shared) const {
    const Tensor* values = present_.at(shared.name)->values();
    if (!is_small(values)) return false;
    // The exporter's own ones and zeros are merged too, and the module's list of tensors lacks those.
    if (is_uniform(*values) && !is_read_alike(shared.name)) return true;
    if (absent_.empty() || is_optimised_) return !absent_.empty();
    const auto is_alias = [&](const ModuleTensor* absent) { return may_be_tied(*absent, shared); };
    return &shared < absent_.back() && (is_uniform(*values) || std::ranges::none_of(absent_, is_alias));
  }

  Readings readings_;
  bool is_optimised_;
  std::map<std::string, const Initializer*> present_;
  std::set<std::string> folded_;
  std::set<std::string_view> used_modules_{""};  // the root module always runs
  // These point into the model's list, so they compare by their order in it.
  std::vector<const ModuleTensor*> absent_;
  std::vector<const ModuleTensor*> shared_;  // with several readers
  std::set<const ModuleTensor*> merged_;
};

}  // namespace

void restore_transposed_parameters(Model& model) {
  ModelGraph& graph = model.graph;
  Readings readings = readings_in(graph);
  std::map<std::string, const Tensor*> values;  // of every name, and null where a node computes it
  for (const Initializer& each : graph.initializers)
    values[each.name] = each.is_folded() ? nullptr : each.values();
  for (const ModelInput& input : graph.inputs) values[input.name] = nullptr;
  for (const ModelNode& node : graph.nodes) {
    for (const std::string& output : node.outputs) values[output] = nullptr;
  }

  std::vector<ModelNode> transposes;
  std::vector<Initializer> kept;
  for (Initializer& each : graph.initializers) {
    const Tensor* matrix = each.values();
    const bool has_one_source = each.is_folded() && each.folded_from.size() == 1;
    const ModuleTensor* source = has_one_source ? model.module_tensor(each.folded_from.front()) : nullptr;
    if (source == nullptr || !source->is_parameter || matrix == nullptr || matrix->shape.size() != 2 ||
        each.bits != 0) {
      kept.push_back(std::move(each));
      continue;
    }
    const auto original = values.find(source->name);
    const bool is_absent = original == values.end();
    if (is_absent ? !is_named_as_transpose(each.name, readings[each.name])
                  : original->second == nullptr || !is_transpose_of(*matrix, *original->second)) {
      kept.push_back(std::move(each));
      continue;
    }
    transposes.push_back({.name = each.name,
                          .op = "Transpose",
                          .inputs = {source->name},
                          .outputs = {each.name},
                          .attributes = {}});
    if (!is_absent) continue;
    kept.push_back({.name = source->name,
                    .tensor = std::make_shared<Tensor>(transposed(*matrix)),
                    .is_input = each.is_input,
                    .is_restored = true});
    values[source->name] = kept.back().values();
    each.tensor = {};
  }
  graph.initializers = std::move(kept);
  graph.nodes.insert(graph.nodes.begin(), transposes.begin(), transposes.end());
  model.has_restored_parameters = !transposes.empty();
}

// The optimiser leaves no Constant or CastLike, no op on small initializers alone, and no two equal small
// initializers.
bool is_unoptimised(const Model& model) {
  if (is_optimised(model)) return false;
  std::set<std::string> small;
  std::set<std::pair<Ints, std::string_view>> contents;
  for (const Initializer& initializer : model.graph.initializers) {
    const Tensor* tensor = initializer.values();
    if (!is_small(tensor) || tensor->dtype != DType::f32) continue;
    small.insert(initializer.name);
    const std::string_view bytes(reinterpret_cast<const char*>(tensor->data.data()), tensor->data.size());
    if (!contents.emplace(tensor->shape, bytes).second) return true;
  }
  return std::ranges::any_of(model.graph.nodes, [&](const ModelNode& node) {
    const bool is_foldable =
        std::ranges::all_of(node.inputs, [&](const auto& x) { return small.contains(x); });
    return node.op == "CastLike" || (is_foldable && !node.op.ends_with("Linear"));
  });
}

std::vector<std::string> spoilt_parameters(const Model& model, const std::set<std::string>& trained) {
  if (is_unoptimised(model)) return {};
  const Inventory inventory(model);
  std::vector<std::string> spoilt;
  for (const ModuleTensor& tensor : model.module_tensors) {
    if (trained.contains(tensor.name) && inventory.is_spoilt(tensor)) spoilt.push_back(tensor.name);
  }
  return spoilt;
}

}  // namespace ingot::onnx_import
