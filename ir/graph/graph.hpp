// The Graph: pure, typed, in topological order, with explicit broadcasts.
#pragma once

#include <memory>

#include "ir/error.hpp"
#include "ir/graph/attributes.hpp"
#include "ir/graph/op_id.hpp"
#include "ir/graph/stable_list.hpp"

namespace ingot::ir {

struct Op;
class Graph;

using NodeId = std::int32_t;
inline constexpr NodeId no_node = -1;

// The row of the op table that defines an op.
const Op& row_of(OpId op);

// The node as the user wrote it, which a primitive came from.
struct Origin {
  std::string name{};  // the named node, or the one around an inline node
  std::string op{};
  Location location{};
  // What its buffers are called, if not `name`: an inline node goes by its first operand, as in "fc1.relu".
  std::string stem{};
  bool is_gradient = false;
  bool is_encoding = false;  // `--weights` added the primitive, for a matrix that the node reads
};

struct Node {
  OpId op = OpId::none;
  std::vector<NodeId> operands{};
  Type type{};
  Attributes attributes{};
  std::shared_ptr<const Origin> origin{};
  NodeId loop = no_node;  // the innermost loop in which its value varies

  // Whether its shape and its attributes are the same in every call.
  [[nodiscard]] bool has_fixed_sizes() const;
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
  [[nodiscard]] const Op& op() const { return row_of(node().op); }
  [[nodiscard]] Form form() const { return form_of(node().op); }
  // Whether its op is any of these.
  [[nodiscard]] bool is(std::same_as<OpId> auto... ops) const { return ((node().op == ops) || ...); }
  [[nodiscard]] bool is_argument(Role role) const {
    return is(OpId::argument) && as<attr::Argument>().role == role;
  }

  [[nodiscard]] const Attributes& attributes() const { return node().attributes; }
  // The attributes as the struct that its op has. These three throw where the op has no such thing.
  template <class Struct>
  [[nodiscard]] const Struct& as() const {
    return std::get<Struct>(attributes());
  }
  [[nodiscard]] const Axes& axes() const { return as<attr::Over>().axes; }
  [[nodiscard]] Index axis() const;

  [[nodiscard]] const Type& type() const { return node().type; }
  [[nodiscard]] DType dtype() const { return type().dtype; }
  [[nodiscard]] const Shape& shape() const { return type().shape; }
  [[nodiscard]] Index rank() const { return std::ssize(shape()); }
  [[nodiscard]] const Dim& size(Index axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  [[nodiscard]] bool is_batched() const { return ir::is_batched(shape()); }
  [[nodiscard]] bool is_fixed() const { return ir::is_fixed(shape()); }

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
  int function = 0;  // which gives it, where the graph is to become several
};

class Graph {
 public:
  // Appends a node under the current origin. It checks nothing: the builders in ir/graph/build.hpp do.
  Value add(OpId op, const Values& operands, Type type, Attributes attributes = {});
  // Appends a node like `model`, which may belong to another graph, with other operands.
  Value copy(const Node& model, const Values& operands);
  // The same, where each of its operands has become images[operand].
  Value copy_over(const Node& model, const Values& images);
  // Like copy_over, but it takes the node out of `source`, which is of no further use as a graph.
  Value take_over(Graph& source, NodeId id, const Values& images);
  // Removes the other nodes, which no kept node and no result may read. The kept ones get new numbers.
  void keep_only(const std::vector<bool>& kept);

  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id]; }
  [[nodiscard]] Value operator[](NodeId id) { return {*this, id}; }
  // The loop that holds `loop`, or no_node.
  [[nodiscard]] NodeId parent_of(NodeId loop) const;

  std::vector<Result> results;
  std::shared_ptr<const Origin> origin = std::make_shared<Origin>();
  NodeId branch_limit = no_node;  // while a branch of an `if` is built: the first carry of its loop

 private:
  Value append(Node node);

  StableList<Node> nodes_;  // so that references survive an append
};

// Those that its nodes' sizes have, sorted by name.
std::vector<Symbol> symbols_of(const Graph& graph);
// The graph's batch or, if it has none, one of up to `max_batch`.
Dim batch_of(const Graph& graph, Index max_batch);

inline const Node& Value::node() const { return graph_->node(id_); }

}  // namespace ingot::ir
