#include "compiler/onnx/initializers.hpp"

#include "compiler/onnx/layout.hpp"
#include "compiler/onnx/quantisation.hpp"
#include "compiler/onnx/refusal.hpp"
#include "compiler/onnx/stored.hpp"
#include "compiler/onnx/torch_script.hpp"

namespace ingot::onnx_import {
namespace {

// The parameter takes the given values here, as they may set a shape or a mode.
void override_default(Node& parameter, const Tensor& given) {
  const Tensor& stored = *parameter.weights;
  if (given.shape != stored.shape || is_float(given.dtype) != is_float(stored.dtype)) {
    refuse("the data gives it as {}, but it is {}", ingot::describe(given.dtype, given.shape),
           ingot::describe(stored.dtype, stored.shape));
  }
  parameter.draft->assume({&parameter}, given);
  parameter.is_overridden = true;
}

}  // namespace

// A constant keeps its values under `init`, and a parameter can be trained, loaded and overridden.
bool Initializers::is_constant(const Initializer& initializer, const Draft& draft) const {
  const std::string& name = initializer.name;
  const Tensor& tensor = *initializer.values();
  const Nature nature = selection_.nature(name);
  if (initializer.is_input || nature == Nature::learned || selection_.is_trained(name)) return false;
  const Index count = product(tensor.shape);
  // Other exporters write every number in a formula as an initializer, and PyTorch's older one writes none.
  if (count <= 1) return nature == Nature::fixed || !model_.is_from_pytorch || is_made_up(name);
  // Zero points are mostly all the same, and a product that knows them to be 0 needs no correction.
  const bool is_one_number = uses_.is_statistic_or_range(name) && is_uniform(tensor);
  if (!is_float(tensor.dtype) && (count <= limit::known_elements || is_one_number)) return true;

  if (!draft.has_room_for_constant(count) || uses_.is_statistic_or_range(name)) return false;
  if (size_of(tensor.dtype) <= 2 && uses_.has(name, Use::weight)) return false;
  const ModuleTensor* listed = model_.module_tensor(name);
  const bool is_outside_state_dict = model_.has_marks && (listed == nullptr || !listed->is_persistent);
  // Bytes are quantised weights, as a rule, and wider integers are indices.
  const bool holds_indices =
      !is_float(tensor.dtype) && tensor.dtype != DType::i8 && tensor.dtype != DType::u8;
  const bool is_mask = tensor.shape.size() > 1 && !is_uniform(tensor) && has_few_values(tensor, 2);
  const bool is_folded_weight = initializer.is_folded() && uses_.is_layer_parameter(name);
  return !is_folded_weight && (is_outside_state_dict || holds_indices || is_mask);
}

// Empty for the graph format's default: random weights from rank 2, and zeros below.
std::string Initializers::init(const Initializer& initializer) const {
  const std::string& name = initializer.name;
  const Tensor& tensor = *initializer.values();
  const bool is_matrix = tensor.shape.size() > 1;
  const bool is_learned = selection_.nature(name) == Nature::learned;
  if (uses_.has(name, Use::running_variance) || (is_learned && uses_.has(name, Use::norm_scale))) return "1";
  if (uses_.has(name, Use::running_mean) || (is_learned && uses_.has(name, Use::bias)))
    return is_matrix ? "0" : "";
  if (is_learned && is_matrix && uses_.has(name, Use::weight)) return "";
  return init_like(tensor);
}

Value Initializers::declare(const Initializer& initializer, Draft& draft) const {
  if (const auto* unreadable = std::get_if<Unreadable>(&initializer.tensor)) refuse("{}", unreadable->reason);
  draft.set_stem(initializer.name);
  Value value = declare_stored(initializer, draft);
  if (initializer.bits == 4) {
    const Value halves = unpacked(value, 4);
    const Shape shape = shape_of(initializer.shape);
    value = halves.shape() == shape ? halves : reshape(slice(halves, 0, 0, count(shape)), shape);
  }
  value.bits = initializer.bits;
  return value;
}

Value Initializers::declare_stored(const Initializer& initializer, Draft& draft) const {
  const auto& tensor = std::get<SharedTensor>(initializer.tensor);
  if (is_constant(initializer, draft)) {
    Value constant = draft.constant(tensor);
    constant.node->name = initializer.name;
    return constant;
  }
  Value parameter =
      draft.parameter(initializer.name, tensor, selection_.is_trained(initializer.name), init(initializer));
  const auto given = options_.overrides.find(initializer.name);
  if (initializer.is_input && given != options_.overrides.end())
    override_default(*parameter.node, given->second);
  return parameter;
}

}  // namespace ingot::onnx_import
