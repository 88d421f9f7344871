// The graph being written: nodes in the terms of the JSON format, not yet named or pruned. Each is also built
// by the compiler's op table, which checks it and gives its type.
#pragma once

#include <deque>

#include "compiler/onnx/folding.hpp"
#include "compiler/onnx/model.hpp"
#include "compiler/onnx/refusal.hpp"
#include "compiler/onnx/setting.hpp"

namespace ingot::onnx_import {

class Draft;
struct Node;

// The body of a loop, or a branch. It may read nodes outside itself, which the printer passes in as further
// arguments.
struct Function {
  std::string_view attribute;  // that names it in its node
  std::size_t carries = 0;     // these come first in both lists
  std::vector<Node*> arguments{};
  std::vector<Node*> results{};
};

struct Node {
  enum class Kind : std::uint8_t { op, input, state, parameter, argument, result };

  Draft* draft = nullptr;
  std::size_t index = 0;
  std::size_t place = 0;  // where it is printed: its index, or the place of the node that it stands in for
  const Function* scope = nullptr;  // null at the top level

  Kind kind = Kind::op;
  std::string name;  // exact for what is declared, else a suggestion
  ir::Value built;

  std::string_view op;
  std::vector<Node*> args;
  Attributes attributes;
  bool is_elementwise = false;
  std::vector<const Function*> functions;
  std::size_t result = 0;  // its place among the results of its one arg, an op that has several

  SharedTensor weights;  // of a parameter, or of a constant that is too large to be known
  bool trainable = false;
  std::string init;            // as JSON text; empty for the format's default
  bool is_overridden = false;  // the data names it, so it is declared even if it only sets a shape

  // A node that varies depends on an input or a parameter. If it is known too, that is by their present
  // values, which serve where ONNX passes a shape or a mode as a tensor, and nowhere else.
  const Known* known = nullptr;
  bool varies = false;

  [[nodiscard]] DType dtype() const { return built.dtype(); }
  [[nodiscard]] const Shape& shape() const { return built.shape(); }
  [[nodiscard]] bool is_declared() const {
    return kind == Kind::input || kind == Kind::state || kind == Kind::parameter;
  }
  [[nodiscard]] Ints integers(std::string_view attribute) const;  // empty if the node lacks the attribute
};

// A handle on a node, through which new nodes are written. Axes may be negative.
struct Value {
  Node* node = nullptr;
  int bits = 0;  // as in ElementType

  [[nodiscard]] Draft& draft() const { return *node->draft; }
  [[nodiscard]] DType dtype() const { return node->dtype(); }
  [[nodiscard]] ElementType element_type() const { return {dtype(), bits}; }
  [[nodiscard]] const Shape& shape() const { return node->shape(); }
  [[nodiscard]] Index rank() const { return rank_of(shape()); }
  [[nodiscard]] const Dim& dim(Index axis) const { return shape()[normalize_axis(axis, rank())]; }
  [[nodiscard]] Index size(Index axis) const;  // refuses one that varies
  [[nodiscard]] Value arg(std::size_t position) const { return {node->args[position]}; }
  // The value's only element, if it is a constant with just one.
  [[nodiscard]] std::optional<Scalar> literal() const;
};
using Values = std::vector<Value>;

// Two sizes that differ where an op needs them equal, or that would let an op work if they were equal.
struct Equation {
  Dim left;
  Dim right;
  bool is_required = true;
};

// From the carries and one step of each sequence, to the next carries and whatever is to be stacked.
using Step = std::function<Values(const Values&)>;

class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Value declare(Node::Kind kind, const std::string& name, const ir::Type& type);
  Value parameter(const std::string& name, const SharedTensor& weights, bool trainable, std::string init);
  // Lets the import know the elements of what was just declared, if they are few enough.
  void assume(const Value& declared, const Tensor& tensor);
  // A constant is written out in the graph. Where there is no room for that, it is a frozen parameter.
  [[nodiscard]] bool has_room_for_constant(Index elements) const { return elements <= room_for_constants_; }
  Value constant(const SharedTensor& tensor);
  Value constant(DType dtype, const Ints& sizes, const Known& elements);
  Value op(std::string_view op, const Values& args, Attributes attributes = {});
  // For an op that has several results, such as `top_k`.
  Values results_of(std::string_view op, const Values& args, Attributes attributes) {
    return call(op, args, std::move(attributes), {});
  }
  // Loops along `axis` of the sequences. Gives the last carries, and then the rest stacked along that axis.
  Values scan(const Values& carries, const Values& sequences, Index axis, bool reverse, const Step& step);
  // Repeats `step`, which gives the next carries and then whether to go on. Gives the last carries.
  Values repeat(const Values& carries, Index max_steps, const Step& step);
  // The two steps take no arguments.
  Values branch(const Value& condition, const Step& then, const Step& otherwise);

  // To be called before an op that needs these sizes equal, so that the import can try again with them tied.
  void equate(const Dim& a, const Dim& b, bool is_required = true);
  [[nodiscard]] const std::vector<Equation>& equations() const { return equations_; }

  // New nodes are named after `stem`, until it is set again.
  void set_stem(std::string stem) { stem_ = std::move(stem); }
  [[nodiscard]] const std::string& stem() const { return stem_; }

  [[nodiscard]] std::deque<Node>& nodes() { return nodes_; }
  [[nodiscard]] const std::deque<Node>& nodes() const { return nodes_; }

 private:
  class Site;
  struct Body {
    std::string_view attribute;
    std::size_t carries;
    const Step& step;
  };

  Value add(Node::Kind kind, std::string name, ir::Value built);
  Value add_op(std::string_view op, const Values& args, Attributes attributes, ir::Value built);
  Values call(std::string_view op, const Values& args, Attributes attributes,
              const std::vector<Body>& bodies);
  ir::Value build(std::string_view op, const Values& args, const Attributes& attributes, Site& site);

  ir::Graph graph_;
  Folder folder_;
  std::deque<Node> nodes_;
  std::deque<Function> functions_;
  const Site* open_site_ = nullptr;
  std::vector<Equation> equations_;
  std::string stem_;
  Index room_for_constants_ = limit::written_elements;
};

}  // namespace ingot::onnx_import
