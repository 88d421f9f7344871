#include "compiler/onnx/operation.hpp"

#include <algorithm>

namespace ingot::onnx_import {

bool Operation::has_input(std::size_t position) const {
  return position < operands.size() && operands[position].has_value();
}

Value Operation::input(std::size_t position) const {
  if (!has_input(position)) refuse("input {} is missing", position);
  return *operands[position];
}

std::optional<Value> Operation::optional_input(std::size_t position) const {
  return has_input(position) ? operands[position] : std::nullopt;
}

Value Operation::stored(std::size_t position) const {
  const Value wide = input(position);
  return stored_operands[position].value_or(wide);
}

Values Operation::inputs() const {
  Values all{input(0)};
  while (all.size() < operands.size()) all.push_back(input(all.size()));
  return all;
}

bool Operation::wants_output(std::size_t position) const {
  return position < node.outputs.size() && !node.outputs[position].empty();
}

const Known& Operation::sizes(std::size_t position) const {
  const Node& source = *input(position).node;
  if (source.known != nullptr) return *source.known;
  const auto& name = node.inputs[position];
  if (count(source.shape()).min() > limit::known_elements)
    refuse("input '{}' must be a constant of at most {} elements", name, limit::known_elements);
  if (!source.varies) {
    refuse(
        "input '{}' is neither a constant nor an expression of the dims; fix those that it follows from, "
        "or narrow their ranges, with --dim",
        name);
  }
  refuse(
      "input '{}' must be a constant, but is computed from the model's inputs; if that is a scalar, "
      "fix it with --set NAME=VALUE",
      name);
}

const Known& Operation::constant(std::size_t position) const {
  for (const Scalar& x : sizes(position)) {
    if (x.varying) fixed(x.varying->numerator, fmt::format("input '{}'", node.inputs[position]));
  }
  return sizes(position);
}

Shape Operation::constant_shape(std::size_t position) const {
  if (is_float(input(position).dtype())) refuse("input '{}' must hold integers", node.inputs[position]);
  Shape shape;
  for (const Scalar& x : sizes(position)) shape.push_back(x.as_size());
  return shape;
}

Ints Operation::constant_ints(std::size_t position) const {
  return fixed(constant_shape(position), fmt::format("input '{}'", node.inputs[position]));
}

Scalar Operation::constant_scalar(std::size_t position) const {
  const Known& elements = constant(position);
  if (elements.size() != 1) refuse("input '{}' must have one element", node.inputs[position]);
  return elements[0];
}

const Attribute& Operation::find(std::string_view name) const {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) refuse("attribute '{}' is missing", name);
  if (const auto* unreadable = std::get_if<Unreadable>(&found->second)) {
    refuse("attribute '{}': {}", name, unreadable->reason);
  }
  return found->second;
}

Index Operation::integer(std::string_view name, std::optional<Index> otherwise) const {
  return has(name) || !otherwise ? bounded(attribute<Index>(name)) : *otherwise;
}

bool Operation::flag(std::string_view name, bool otherwise) const { return integer(name, otherwise) != 0; }

double Operation::real(std::string_view name, double otherwise) const {
  return has(name) ? attribute<double>(name) : otherwise;
}

Ints Operation::ints(std::string_view name, Ints otherwise) const {
  if (has(name)) return attribute<Ints>(name);
  return otherwise;
}

std::string_view Operation::choice(std::string_view name,
                                   std::initializer_list<std::string_view> options) const {
  if (!has(name)) return *options.begin();
  const auto& chosen = attribute<std::string>(name);
  if (std::ranges::count(options, chosen) == 0) refuse("attribute {}='{}' is not supported", name, chosen);
  return chosen;
}

std::optional<Ints> Operation::list(std::string_view name, std::size_t position) const {
  if (has_input(position)) return constant_ints(position);
  if (has(name)) return attribute<Ints>(name);
  return std::nullopt;
}

std::optional<Shape> Operation::size_list(std::string_view name, std::size_t position) const {
  if (has_input(position)) return constant_shape(position);
  if (has(name)) return shape_of(attribute<Ints>(name));
  return std::nullopt;
}

}  // namespace ingot::onnx_import
