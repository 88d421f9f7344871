#include "compiler/onnx/examples.hpp"

#include "compiler/onnx/layout.hpp"

namespace ingot::onnx_import {
namespace {

constexpr std::string_view counting_op = "example_numbers";

Value as_stored(Node* node) { return {node, node->stored_shape}; }

// Views keep the batch on the first stored axis, and so keep each number with its example.
const Node& without_views(const Node* node) {
  while (node->op == "reshape" || node->op == "broadcast") node = node->args.front();
  return *node;
}

bool is_start_of_example(const Node* start, Index size) {
  const Node& node = without_views(start);
  if (counts_examples(node)) return size == 1;
  if (node.op != "mul") return false;
  const auto scales = [&](const Node* count, Node* factor) {
    const auto number = as_stored(factor).literal();
    return counts_examples(without_views(count)) && number && number->integer == size;
  };
  return scales(node.args[0], node.args[1]) || scales(node.args[1], node.args[0]);
}

bool has_batch_first(const Value& x) { return x.rank() > 0 && x.dim(0) == batch_dim; }

}  // namespace

Value example_numbers(Draft& draft, DType dtype) { return draft.op(counting_op, {}, {}, dtype, {batch_dim}); }

bool counts_examples(const Node& node) { return node.op == counting_op; }

std::optional<Value> tuples_within_example(const Value& tuples) {
  const Node& joined = *tuples.node;
  if (joined.op != "concat" || !has_batch_first(tuples)) return std::nullopt;
  const Value first = as_stored(joined.args.front());
  if (!counts_examples(without_views(first.node)) || first.dim(-1) != Dim{1} || tuples.dim(-1) == Dim{1})
    return std::nullopt;
  Values rest;
  for (Node* part : std::span(joined.args).subspan(1)) rest.push_back(as_stored(part));
  return concat(rest, -1);
}

std::optional<Value> positions_within_example(const Value& positions, Index size) {
  if (positions.node->op != "add" || !has_batch_first(positions)) return std::nullopt;
  const auto& terms = positions.node->args;
  for (const std::size_t side : {0, 1}) {
    if (is_start_of_example(terms[side], size)) return expand(as_stored(terms[1 - side]), positions.shape);
  }
  return std::nullopt;
}

}  // namespace ingot::onnx_import
