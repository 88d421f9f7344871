// One ONNX node, as the function that translates it sees it.
#pragma once

#include <functional>
#include <initializer_list>

#include "compiler/onnx/draft.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {

// Each accessor refuses what is missing or of the wrong kind.
struct Operation {
  const ModelNode& node;
  Index opset;
  Draft& draft;
  std::vector<std::optional<Value>> operands;         // with narrow floats widened
  std::vector<std::optional<Value>> stored_operands;  // as they are
  // Translates a graph held in an attribute, given its inputs.
  std::function<Values(const ModelGraph&, const Values&)> translate_subgraph;

  [[nodiscard]] bool has_input(std::size_t position) const;
  [[nodiscard]] Value input(std::size_t position) const;
  [[nodiscard]] std::optional<Value> optional_input(std::size_t position) const;
  [[nodiscard]] Value stored(std::size_t position) const;  // the input, even if it is a narrow float
  [[nodiscard]] Values inputs() const;                     // at least one
  [[nodiscard]] bool wants_output(std::size_t position) const;

  // Inputs whose values the translation depends on.
  [[nodiscard]] const Known& constant(std::size_t position) const;
  [[nodiscard]] Ints constant_ints(std::size_t position) const;
  [[nodiscard]] Shape constant_shape(std::size_t position) const;  // may follow from the dims
  [[nodiscard]] const Known& sizes(std::size_t position) const;    // so may these
  [[nodiscard]] Scalar constant_scalar(std::size_t position) const;

  [[nodiscard]] bool has(std::string_view name) const { return node.attributes.contains(name); }
  template <class T>
  [[nodiscard]] const T& attribute(std::string_view name) const {
    const auto* value = std::get_if<T>(&find(name));
    if (value == nullptr) refuse("attribute '{}' has the wrong type", name);
    return *value;
  }
  [[nodiscard]] Index integer(std::string_view name, std::optional<Index> otherwise = {}) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  [[nodiscard]] double real(std::string_view name, double otherwise) const;
  [[nodiscard]] Ints ints(std::string_view name, Ints otherwise) const;
  // The first option is the default.
  [[nodiscard]] std::string_view choice(std::string_view name,
                                        std::initializer_list<std::string_view> options) const;
  // A list that older opsets give as an attribute, and newer ones as an input.
  [[nodiscard]] std::optional<Ints> list(std::string_view name, std::size_t position) const;
  [[nodiscard]] std::optional<Shape> size_list(std::string_view name, std::size_t position) const;

 private:
  [[nodiscard]] const Attribute& find(std::string_view name) const;
};

}  // namespace ingot::onnx_import
