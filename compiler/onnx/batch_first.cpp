#include "compiler/onnx/batch_first.hpp"

#include "compiler/onnx/layout.hpp"
#include "ingot/tensor_info.hpp"

namespace ingot::onnx_import {
namespace {

// A tensor's elements are in the order [before, batch, rest], and those of `examples` are in the order
// [batch, before, rest].
struct Reordered {
  Value examples;
  Dim before = 1;
};

// The one axis of a shape that has the batch. Its positions are in the order [outer, batch, size / outer].
struct BatchAxis {
  Index axis = 0;
  Dim size;  // for one example
  Dim outer = 1;

  // The shape without the batch. An axis that was the batch alone is gone.
  [[nodiscard]] Shape of_example(Shape shape) const {
    shape[axis] = size;
    if (size == 1) shape.erase(shape.begin() + axis);
    return shape;
  }
  // Where an axis is once the batch is first.
  [[nodiscard]] Index moved(Index other) const { return other > axis && size == 1 ? other : other + 1; }
};

Attributes replaced(Attributes attributes, std::string_view key, const Setting& setting) {
  std::erase_if(attributes, [&](const auto& attribute) { return attribute.first == key; });
  attributes.emplace_back(key, setting);
  return attributes;
}

class BatchKeeper {
 public:
  BatchKeeper(Draft& draft, Dim batch) : draft_(draft), batch_(std::move(batch)) {}

  void visit(Node& node) {
    const bool is_plain = is_batched(node.shape()) && std::ranges::all_of(node.args, [](const Node* arg) {
                            return is_batched(arg->shape()) || !has_batch(arg->shape());
                          });
    const bool may_move = node.kind == Node::Kind::op && node.scope == nullptr && has_batch(node.shape());
    if (may_move && node.op == "reshape" && reordered_.contains(node.args.front())) {
      reordered_[&node] = reordered_.at(node.args.front());
    } else if (may_move && !is_plain) {
      in_place_of(node, [&] { rewrite(node); });
    }
    if (reordered_.contains(&node)) return;
    for (Node*& arg : node.args) arg = as_written({arg}).node;
  }

  // x in its own order and shape.
  Value as_written(const Value& x) {
    if (!reordered_.contains(x.node)) return x;
    if (!restored_.contains(x.node)) in_place_of(*x.node, [&] { restored_[x.node] = restore(x); });
    return restored_.at(x.node);
  }

 private:
  void in_place_of(const Node& node, const std::function<void()>& write) {
    const std::size_t first = draft_.nodes().size();
    draft_.set_stem(node.name);
    write();
    for (std::size_t i = first; i < draft_.nodes().size(); ++i) draft_.nodes()[i].place = node.place;
    if (draft_.nodes().size() > first) draft_.nodes().back().name = node.name;
  }

  [[nodiscard]] Reordered order_of(const Value& x) const {
    return reordered_.contains(x.node) ? reordered_.at(x.node) : Reordered{x};
  }

  [[nodiscard]] std::optional<BatchAxis> batch_axis(const Shape& shape) const {
    if (std::ranges::count_if(shape, &Dim::depends_on_batch) != 1 || is_empty(shape)) return std::nullopt;
    const Index axis = std::ranges::find_if(shape, &Dim::depends_on_batch) - shape.begin();
    const std::optional<Dim> size = exact_quotient(shape[axis], batch_);
    if (!size || size->depends_on_batch() || (*size != 1 && rank_of(shape) == max_rank)) return std::nullopt;
    return BatchAxis{axis, *size};
  }

  // Empty where the shape has no such axis, or where a reshape has spread the examples over several axes.
  [[nodiscard]] std::optional<BatchAxis> batch_axis(const Value& x) const {
    std::optional<BatchAxis> found = batch_axis(x.shape());
    if (!found) return std::nullopt;
    const auto outer = exact_quotient(order_of(x).before, count(part(x.shape(), 0, found->axis)));
    if (!outer || !exact_quotient(found->size, *outer)) return std::nullopt;
    found->outer = *outer;
    return found;
  }

  Value restore(const Value& x) {
    const auto [examples, before] = order_of(x);
    if (before == 1) return reshape(examples, x.shape());
    if (const auto own = batch_axis(x); own && own->size == 1)
      return move_axis(operand(x, *own, x.rank()), 0, own->axis);
    const Shape blocks{batch_, before, count(examples.shape()) / (batch_ * before)};
    return reshape(transpose(reshape(examples, blocks), {1, 0, 2}), x.shape());
  }

  // x with the batch first, for an op in which it broadcasts to `rank` axes.
  Value operand(const Value& x, const BatchAxis& batch, Index rank) {
    if (has_batch(x.shape()))
      return reshape(order_of(x).examples, Shape{batch_} + batch.of_example(padded(x.shape(), rank)));
    const Index own = batch.axis - (rank - x.rank());
    return batch.size == 1 && own >= 0 ? squeeze(x, {own}) : x;
  }

  // Where the operands that have the batch all have it, if they are padded to `rank` axes.
  [[nodiscard]] std::optional<BatchAxis> shared_axis(const Values& operands, Index rank) const {
    std::optional<BatchAxis> shared;
    for (const Value& x : operands) {
      if (!has_batch(x.shape())) continue;
      std::optional<BatchAxis> own = batch_axis(x);
      if (own) own->axis += rank - x.rank();
      if (!own || (shared && (own->axis != shared->axis || own->outer != shared->outer))) return std::nullopt;
      shared = own;
    }
    return shared;
  }

  void rewrite(const Node& node) {
    const std::optional<BatchAxis> result = batch_axis(node.shape());
    if (!result) return;
    Values args;
    for (Node* arg : node.args) args.push_back({arg});
    // These ops line all operands up with the result. In other ops, the further operands, such as a matrix, a
    // norm's weights or indices, apply to each example as they are.
    const bool all_line_up = node.is_elementwise || node.op == "concat" || node.op == "broadcast" ||
                             node.op == "full" ||
                             (node.op == "matmul" && result->axis < node.built.rank() - 2 &&
                              args[1].rank() > 1 && args[0].rank() > 1);
    const Index rank = all_line_up ? node.built.rank() : args.empty() ? 0 : args.front().rank();
    const auto others = all_line_up || args.empty() ? args.end() : args.begin() + 1;
    if (std::any_of(others, args.end(), [](const Value& x) { return has_batch(x.shape()); })) return;
    const bool is_source =
        all_line_up && std::ranges::none_of(args, [](const Value& x) { return has_batch(x.shape()); });
    const std::optional<BatchAxis> batch = is_source ? result : shared_axis({args.begin(), others}, rank);
    if (!batch || batch->size != result->size) return;
    const std::optional<Attributes> attributes = attributes_of(node, *batch, rank, all_line_up);
    if (!attributes) return;
    std::transform(args.begin(), others, args.begin(),
                   [&](const Value& x) { return operand(x, *batch, rank); });
    const Value examples =
        node.op == "transpose"
            ? transpose(args.front(), fixed(attributes->back().second.value.shape, "an axis"))
            : draft_.op(node.op, args, *attributes);
    reordered_[&node] = {examples, count(part(node.shape(), 0, result->axis)) * batch->outer};
  }

  // Empty where the op works along the batch, or is not known to treat the examples alike.
  [[nodiscard]] std::optional<Attributes> attributes_of(const Node& node, const BatchAxis& batch, Index rank,
                                                        bool all_line_up) const {
    static const std::set<std::string_view> along_axes = {
        "argmax", "concat", "gather", "layer_norm", "log_softmax", "logsumexp", "max",
        "mean",   "min",    "norm",   "rms_norm",   "slice",       "softmax",   "sum"};
    if (node.op == "broadcast" || node.op == "full")
      return replaced(node.attributes, "shape", Shape{batch_} + batch.of_example(node.shape()));
    if (node.op == "transpose") {
      Ints order{0};
      for (const Index axis : node.integers("perm")) {
        if (axis != batch.axis || batch.size != 1) order.push_back(batch.moved(axis));
      }
      return Attributes{{"perm", order}};
    }
    const bool is_by_matrix = node.op == "matmul" && node.args[1]->built.rank() == 2 && batch.axis < rank - 1;
    if (!along_axes.contains(node.op))
      return all_line_up || is_by_matrix ? std::optional(node.attributes) : std::nullopt;
    const bool has_several = !node.integers("axes").empty();
    Ints axes = node.integers(has_several ? "axes" : "axis");
    if (axes.empty()) return batch.axis < rank - 1 ? std::optional(node.attributes) : std::nullopt;
    if (ir::contains(axes, batch.axis)) return std::nullopt;
    for (Index& axis : axes) axis = batch.moved(axis);
    return has_several ? replaced(node.attributes, "axes", axes)
                       : replaced(node.attributes, "axis", axes.front());
  }

  Draft& draft_;
  Dim batch_;
  std::unordered_map<const Node*, Reordered> reordered_;
  std::unordered_map<const Node*, Value> restored_;
};

}  // namespace

void keep_batch_first(Draft& draft, Interface& interface) {
  const auto batch = std::ranges::find_if(interface.ranges, &ir::Symbol::is_batch);
  if (batch == interface.ranges.end()) return;
  BatchKeeper keeper(draft, Dim(*batch));
  for (std::size_t index = 0, end = draft.nodes().size(); index < end; ++index)
    keeper.visit(draft.nodes()[index]);
  for (NamedValue& output : interface.outputs) output.value = keeper.as_written(output.value);
  for (auto& [state, next] : interface.updates) next.value = keeper.as_written(next.value);
  if (interface.loss) interface.loss->value = keeper.as_written(interface.loss->value);
}

}  // namespace ingot::onnx_import
