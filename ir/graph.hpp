// The Graph: pure, typed, in topological order, with explicit broadcasts.
#pragma once

#include <deque>
#include <memory>

#include "ir/error.hpp"
#include "ir/number.hpp"

namespace ingot::ir {

struct Op;
class Graph;

using NodeId = std::int32_t;
inline constexpr NodeId no_node = -1;

// What a value means to the caller of a generated function.
enum class Role : std::uint8_t {
  none,
  // Arguments.
  input,
  param,
  state,
  prepared,  // also a result, of `prepare`
  // Results.
  output,
  loss,
  update,
  param_grad,
  input_grad,
  accumulator,  // also an argument
  saturation,
};

// The functions of an inference Program, in order. The last two exist only where there are accumulators.
enum class Inference : std::uint8_t { prepare, infer, infer_from_accumulators, update };

// The node as the user wrote it, which a primitive came from.
struct Origin {
  std::string name{};  // the named node, or the one around an inline node
  std::string op{};
  Location location{};
  std::string
      stem{};  // for naming its buffers: an inline node is called after its first operand, as in "fc1.relu"
  bool is_gradient = false;
};

// A sliding window along one axis.
struct Window {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;

  bool operator==(const Window&) const = default;
};

// Each op says which of these it uses.
struct Attributes {
  Axes axes{};
  Index start = 0;
  Index step = 0;
  std::vector<Window> windows{};
  std::vector<Number> numbers{};
  std::string text{};
  Role role = Role::none;
  bool flag = false;

  bool operator==(const Attributes&) const = default;
};

struct Node {
  const Op* op = nullptr;
  std::vector<NodeId> operands{};
  Type type{};
  Attributes attributes{};
  std::shared_ptr<const Origin> origin{};
  NodeId loop = no_node;  // the innermost loop in which its value varies
};

// A handle on a node, through which new nodes are built.
class Value {
 public:
  Value() = default;
  Value(Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Value&) const = default;

  [[nodiscard]] Graph& graph() const { return *graph_; }
  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] const Node& node() const;
  [[nodiscard]] const Op& op() const { return *node().op; }
  [[nodiscard]] bool is(std::string_view op_name) const;
  [[nodiscard]] const Attributes& attributes() const { return node().attributes; }
  [[nodiscard]] const Axes& axes() const { return attributes().axes; }
  [[nodiscard]] Index axis() const { return axes().front(); }

  [[nodiscard]] const Type& type() const { return node().type; }
  [[nodiscard]] DType dtype() const { return type().dtype; }
  [[nodiscard]] const Shape& shape() const { return type().shape; }
  [[nodiscard]] Index rank() const { return std::ssize(shape()); }
  [[nodiscard]] Index size(Index axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  [[nodiscard]] bool is_batched() const { return ir::is_batched(shape()); }

  [[nodiscard]] Index arity() const { return std::ssize(node().operands); }
  [[nodiscard]] Value operand(Index i) const { return {*graph_, node().operands[i]}; }
  [[nodiscard]] std::vector<Value> operands() const;

 private:
  Graph* graph_ = nullptr;
  NodeId id_ = no_node;
};

using Values = std::vector<Value>;

struct Result {
  Role role = Role::output;
  std::string name{};
  NodeId node = no_node;
  Inference function = Inference::infer;  // that gives it; training pays no heed
};

class Graph {
 public:
  // Appends a node under the current origin. It checks nothing: the builders in ir/build.hpp do.
  Value add(std::string_view op, const Values& operands, Type type, Attributes attributes = {});
  // Appends a node like `model`, which may belong to another graph, with other operands.
  Value copy(const Node& model, const Values& operands);

  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id]; }
  [[nodiscard]] Value operator[](NodeId id) { return {*this, id}; }
  // The loop that holds `loop`, or no_node.
  [[nodiscard]] NodeId parent_of(NodeId loop) const;

  std::vector<Result> results;
  std::shared_ptr<const Origin> origin = std::make_shared<Origin>();

 private:
  Value append(Node node, const Values& operands);

  std::deque<Node> nodes_;  // so that references survive an append
};

inline const Node& Value::node() const { return graph_->node(id_); }

}  // namespace ingot::ir
