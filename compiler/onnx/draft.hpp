// The graph being written: nodes in the terms of the JSON format, not yet named or pruned.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/onnx/known.hpp"
#include "compiler/onnx/model.hpp"
#include "compiler/onnx/refusal.hpp"
#include "compiler/onnx/shape.hpp"

namespace ingot::onnx_import {

class Draft;
struct Node;

// The body of a scan. It may read nodes outside itself, which the printer passes in as further arguments.
struct Function {
  std::vector<Node*> arguments;
  std::vector<Node*> results;
  std::size_t carries = 0;  // these come first in both
};

// Attribute names, each with its value as JSON text.
using Attributes = std::vector<std::pair<std::string_view, std::string>>;

struct Node {
  enum class Kind : std::uint8_t { op, input, parameter, argument, scan_result };

  Draft* draft = nullptr;
  std::size_t index = 0;
  const Function* scope = nullptr;  // null at the top level

  Kind kind = Kind::op;
  std::string name;  // exact for an input or a parameter, else a suggestion
  DType dtype = DType::f32;
  Shape stored_shape;

  std::string_view op;
  std::vector<Node*> args;
  Attributes attributes;
  Ints axes;  // of a layout op or a softmax: the stored axis it works along, or its `perm`
  const Function* body = nullptr;  // of a scan
  std::size_t result = 0;          // of a scan_result, whose one arg is the scan

  SharedTensor weights;  // of a parameter, or of a constant that is too large to be known
  bool trainable = false;
  std::string init;            // as JSON text; empty for the format's default
  bool is_overridden = false;  // the data names it, so it is declared even if it only sets a shape

  // A node that varies depends on an input or a parameter. If it is known too, that is by their present
  // values, which serve where ONNX passes a shape or a mode as a tensor, and nowhere else.
  std::optional<Known> known;
  bool varies = false;
};

// A node as ONNX sees it. Values that differ only in where they put the batch share a node.
struct Value {
  Node* node = nullptr;
  Shape shape;

  [[nodiscard]] Draft& draft() const { return *node->draft; }
  [[nodiscard]] DType dtype() const { return node->dtype; }
  [[nodiscard]] Index rank() const { return rank_of(shape); }
  [[nodiscard]] const Dim& dim(Index axis) const { return shape[normalize_axis(axis, rank())]; }
  // These refuse the batched axis.
  void require_fixed(Index axis) const;
  [[nodiscard]] Index size(Index axis) const;
  // The only element of a constant, if that is what this is.
  [[nodiscard]] std::optional<Scalar> literal() const;
};
using Values = std::vector<Value>;

class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Value input(const std::string& name, DType dtype, const Shape& shape);
  Value parameter(const std::string& name, const SharedTensor& weights, bool trainable, std::string init);
  // A constant is written out in the graph. Where there is no room for that, it is a frozen parameter.
  [[nodiscard]] bool has_room_for_constant(Index elements) const;
  Value constant(const SharedTensor& tensor);
  Value constant(DType dtype, const Ints& sizes, const Known& elements);
  Value op(std::string_view op, const Values& args, Attributes attributes, DType dtype, const Shape& shape);

  // Records the elements of `value`, if it is small enough and `compute` gives them.
  void fold(const Value& value, const std::function<std::optional<Known>()>& compute);
  // To be called before computing a table whose size the model chooses.
  void reserve_table(Index elements);

  // Nodes made between these two calls belong to the function.
  Function& open_function();
  void close_function();
  Value argument(const std::string& name, DType dtype, const Shape& shape);
  Value scan_result(const Value& scan, std::size_t result, DType dtype, const Shape& shape);

  // New nodes are named after `stem`, until it is set again.
  void set_stem(std::string stem) { stem_ = std::move(stem); }
  [[nodiscard]] const std::string& stem() const { return stem_; }

  [[nodiscard]] std::deque<Node>& nodes() { return nodes_; }
  [[nodiscard]] const std::deque<Node>& nodes() const { return nodes_; }

 private:
  Value add(Node::Kind kind, std::string name, DType dtype, const Shape& shape);
  Value large_constant(const SharedTensor& tensor, Index& room);

  std::deque<Node> nodes_;
  std::deque<Function> functions_;
  std::vector<const Function*> open_functions_;
  std::string stem_;
  Index computed_elements_ = 0;
  // Apart, so that a model's constants cannot crowd out the importer's own tables.
  Index room_for_constants_ = limit::written_elements;
  Index room_for_tables_ = limit::written_elements;
};

// Every element of a tensor that is small enough to follow.
std::optional<Known> known_elements(const Tensor& tensor);

}  // namespace ingot::onnx_import
