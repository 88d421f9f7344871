#include "compiler/onnx/loss.hpp"

#include <algorithm>
#include <unordered_map>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/math.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

// The scores behind the result of a softmax, laid out as that result is.
struct Scores {
  Node* node = nullptr;
  // Empty once the classes are cut, or mixed with others.
  std::optional<Index> class_axis;
};

// The axis that holds the same runs of elements after a reshape.
std::optional<Index> reshaped_axis(const Shape& from, Index axis, const Shape& to) {
  const auto step = [](const Shape& shape, Index i) { return count(part(shape, i + 1, rank_of(shape))); };
  for (Index i = rank_of(to) - 1; i >= 0; --i) {
    if (to[i] == from[axis] && step(to, i) == step(from, axis)) return i;
  }
  return std::nullopt;
}

// Where a layout op puts an axis of its first operand.
std::optional<Index> moved_axis(const Node& node, Index axis) {
  const Shape& from = node.args.front()->shape();
  const Index added = rank_of(node.shape()) - rank_of(from);
  if (node.op == "reshape") return reshaped_axis(from, axis, node.shape());
  const Ints axes = node.integers(node.op == "transpose" ? "perm" : "axis");
  if (node.op == "transpose") return std::ranges::find(axes, axis) - axes.begin();
  if (axes.empty() || axis > axes.front()) return axis + added;
  return axis == axes.front() ? std::nullopt : std::optional(axis);
}

// The axis of a softmax that is spelled exp(x) / sum(exp(x)), as Keras does beyond two axes.
std::optional<Index> axis_of_spelled_softmax(const Node& node) {
  if (node.op != "div" || node.args[0]->op != "exp") return std::nullopt;
  const Node& total = *node.args[1];
  if (total.op != "sum" || total.args.front() != node.args[0]) return std::nullopt;
  const Shape& shape = node.shape();
  for (Index axis = rank_of(shape) - 1; axis >= 0; --axis) {
    Shape reduced = shape;
    reduced[axis] = 1;
    if (reduced == total.shape()) return axis;
  }
  return std::nullopt;
}

// Repeats on the scores whatever layout ops follow each softmax. The copies that nothing reads are pruned.
std::optional<Scores> scores_behind(const Node& result) {
  static const std::set<std::string_view> layout_ops = {"broadcast", "cast",  "concat",   "gather",
                                                        "reshape",   "slice", "transpose"};
  Draft& draft = *result.draft;
  std::unordered_map<const Node*, Scores> found;
  for (std::size_t index = 0; index <= result.index; ++index) {
    const Node& node = draft.nodes()[index];
    if (node.scope != nullptr || !is_float(node.dtype())) continue;
    if (node.op == "softmax" || node.op == "log_softmax")
      found[&node] = {node.args.front(), node.built.axis()};
    if (node.op == "exp" && node.args.front()->op == "log_softmax")
      found[&node] = found.at(node.args.front());
    if (const auto axis = axis_of_spelled_softmax(node))
      found[&node] = {node.args.front()->args.front(), axis};
    if (!layout_ops.contains(node.op)) continue;

    const auto moved = std::span(node.args).first(node.op == "concat" ? node.args.size() : 1);
    if (!std::ranges::all_of(moved, [&](const Node* arg) { return found.contains(arg); })) continue;
    const std::optional<Index>& axis = found.at(moved.front()).class_axis;
    const bool is_whole = axis && std::ranges::all_of(moved, [&](const Node* arg) {
                            return found.at(arg).class_axis == *axis;
                          });
    Values args;
    for (Node* arg : node.args) args.push_back({arg});
    for (Value& arg : std::span(args).first(moved.size())) arg.node = found.at(arg.node).node;
    found[&node] = {draft.op(node.op, args, node.attributes).node,
                    is_whole ? moved_axis(node, *axis) : std::nullopt};
  }
  return found.contains(&result) ? std::optional(found.at(&result)) : std::nullopt;
}

// The graph format's cross_entropy applies a softmax, so it must not be given the result of one.
Value cross_entropy(const NamedValue& output) {
  Value y = output.value;
  if (y.rank() == 0 || y.dim(-1).depends_on_batch()) {
    refuse("--loss cross_entropy needs classes on the last axis, but '{}' is {}", output.name,
           to_string(y.shape()));
  }
  if (const auto scores = scores_behind(*y.node)) {
    if (scores->class_axis != y.rank() - 1) {
      refuse(
          "--loss cross_entropy needs classes on the last axis, but '{}' comes from a softmax that does "
          "not run along just that axis; export the model with its classes last",
          output.name);
    }
    y.node = scores->node;
  }
  const Value labels =
      y.draft().declare(Node::Kind::input, "target", {DType::i64, part(y.shape(), 0, y.rank() - 1)});
  return y.draft().op("cross_entropy", {y, labels});
}

bool has_gradient(const Node& node) {
  static const std::set<std::string_view> steps = {"ceil", "floor", "round", "sign"};
  return is_float(node.dtype()) && !steps.contains(node.op);
}

// Marks, by index, what `root` depends on by way of nodes that all pass the test.
std::vector<bool> reached_from(const Node& root, bool (*passes)(const Node&)) {
  const auto& nodes = root.draft->nodes();
  std::unordered_multimap<const Node*, const Node*> passed_in;  // to the arguments of each loop's body
  for (const Node& loop : nodes) {
    for (const Function* body : loop.functions) {
      for (std::size_t i = 0; i < body->arguments.size(); ++i) {
        passed_in.emplace(body->arguments[i], loop.args[i]);
        if (i < body->carries) passed_in.emplace(body->arguments[i], body->results[i]);
      }
    }
  }
  std::vector<bool> reached(nodes.size());
  std::vector<const Node*> pending{&root};
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (reached[node.index] || !passes(node)) continue;
    reached[node.index] = true;
    if (node.kind == Node::Kind::result && !node.args.front()->functions.empty()) {
      for (const Function* body : node.args.front()->functions) pending.push_back(body->results[node.result]);
      continue;
    }
    pending.insert(pending.end(), node.args.begin(), node.args.end());
    for (auto [each, end] = passed_in.equal_range(&node); each != end; ++each)
      pending.push_back(each->second);
  }
  return reached;
}

void require_gradients(const Node& loss) {
  const std::vector<bool> matters = reached_from(loss, [](const Node& /*node*/) { return true; });
  const std::vector<bool> learns = reached_from(loss, has_gradient);
  std::vector<std::string> stuck;
  for (const Node& node : loss.draft->nodes()) {
    if (node.trainable && matters[node.index] && !learns[node.index]) stuck.push_back(node.name);
  }
  if (stuck.empty()) return;
  refuse(
      "the loss reaches {} only through ops without a gradient, such as rounding, quantising or comparing; "
      "export the model without those ops, or name each with --freeze",
      quoted_names(stuck));
}

}  // namespace

Value append_loss(Loss kind, const NamedValue& output) {
  output.value.draft().set_stem("loss");
  const Value y = widened(output.value);
  if (!is_float(y.dtype()))
    refuse("--loss needs a float output, but '{}' is {}", output.name, name_of(y.dtype()));
  const Value terms =
      kind == Loss::mse
          ? map("squared_error", {y, y.draft().declare(Node::Kind::input, "target", y.node->built.type())})
          : cross_entropy({output.name, y});
  Value loss = reduce("mean", terms, iota(terms.rank()), false);
  require_gradients(*loss.node);
  return loss;
}

}  // namespace ingot::onnx_import
