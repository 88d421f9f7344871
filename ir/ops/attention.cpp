// A graph's `attention` is read as products and a softmax, which is how exporters write it too. So one pass
// finds all of them, and makes the nodes that are defined here.
#include "ir/graph/attention.hpp"

#include <cmath>

#include "ir/graph/evaluate.hpp"
#include "ir/graph/gradient.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {

AttentionOperands AttentionOperands::of(const Values& list) {
  AttentionOperands x{list[0], list[1], list[2]};
  const bool has_ring = list.size() >= 6 && list.back().dtype() == DType::i32;
  if (has_ring)
    std::tie(x.ring_k, x.ring_v, x.ring_start) = std::tuple(list.end()[-3], list.end()[-2], list.back());
  for (const Value more : std::span(list).subspan(3, list.size() - (has_ring ? 6 : 3)))
    (more.dtype() == DType::boolean ? x.keep : x.bias) = more;
  return x;
}

AttentionOperands AttentionOperands::of(Value node) {
  Values list = node.operands();
  if (node.is(OpId::attention_gradient)) list.resize(list.size() - 2);
  return of(list);
}

Values AttentionOperands::list() const {
  Values given{q, k, v, keep, bias, ring_k, ring_v, ring_start};
  std::erase(given, Value{});
  return given;
}

Value after_ring(Value ring, Value block, Value start, Index axis) {
  const Type type{block.dtype(), with_size(block.shape(), axis, ring.size(axis) + block.size(axis))};
  return block.graph().add(OpId::after_ring, {ring, block, start}, type, attr::Along{axis});
}

namespace {

Value without_future(Value scores, const Dim& lead) {
  Graph& graph = scores.graph();
  const Value key = indices_along(graph, scores.shape(), scores.rank() - 1);
  const Value query = indices_along(graph, scores.shape(), scores.rank() - 2);
  return masked(scores, key <= (lead == 0 ? query : query + size_as_value(graph, query.type(), lead)));
}

Value build_attention(Call& call) {
  const Value q = call[0];
  const Value keys = move_axis(call[1], checked_axis(call[1], -2), call[1].rank() - 1);
  const Value products = matmul(q, keys);
  const Dim& width = q.size(-1);
  Value scores = width.is_fixed() ? products * (1 / std::sqrt(static_cast<double>(width.fixed())))
                                  : products * rsqrt(size_as_value(call.graph, {q.dtype()}, width));
  if (call.flag("causal")) {
    if (q.rank() < 2 || scores.size(-1) != scores.size(-2)) {
      fail("causal attention needs as many queries as keys, but {} and {}", describe(q), describe(call[1]));
    }
    scores = without_future(scores, 0);
  }
  return matmul(softmax(masked(scores, call.optional(3)), scores.rank() - 1), call[2]);
}

Value expand_after_ring(Value root) {
  const Value ring = root.operand(0);
  const Index axis = root.axis(), size = ring.size(axis).fixed();
  const Value steps = positions(root.graph(), {DType::i32, with_size(Shape(ring.rank(), 1), axis, size)});
  const Value slots = binary(OpId::rem, steps + root.operand(2), static_cast<double>(size));
  return concat({gather(ring, broadcast(slots, ring.shape()), axis), root.operand(1)}, axis);
}

Value spelled_out(AttentionOperands x, const attr::Attention& rules) {
  const Index last = x.q.rank() - 1;
  if (x.ring_start) {
    x.k = after_ring(x.ring_k, x.k, x.ring_start, last - 1);
    x.v = after_ring(x.ring_v, x.v, x.ring_start, last - 1);
  }
  Value scores = matmul(x.q, move_axis(x.k, last - 1, last)) * rules.scale.real();
  if (x.keep) scores = where(broadcast(x.keep, scores.shape()), scores, rules.hidden.real());
  if (x.bias) scores = scores + x.bias;
  const Value weights = softmax(rules.causal ? without_future(scores, rules.lead) : scores, last);
  return matmul(rules.clears_nan ? where(equal(weights, weights), weights, 0) : weights, x.v);
}

Tensor evaluate_attention(const Evaluation& e) {
  return evaluate_built(e.operands, [&](const Values& operands) {
    return spelled_out(AttentionOperands::of(operands), e.as<attr::Attention>());
  });
}

Tensor evaluate_attention_gradient(const Evaluation& e) {
  return evaluate_built(e.operands, [&](const Values& operands) {
    const auto& [rules, operand] = e.as<attr::AttentionGradient>();
    auto x = AttentionOperands::of(Values(operands.begin(), operands.end() - 2));
    if (x.bias) x.bias = identity(broadcast(x.bias, x.scores_shape()));
    return gradients(spelled_out(x, rules), operands.back(), {x.list()[operand]})[0];
  });
}

Value attention_gradient(P p) {
  const Value wrt = p.result.operand(p.operand);
  const auto x = AttentionOperands::of(p.result);
  Values operands = x.list();
  operands.insert(operands.end(), {p.result, p.upstream});
  const Shape shape = p.operand < 3 ? wrt.shape() : x.scores_shape();
  const Value gradient = wrt.graph().add(OpId::attention_gradient, operands, {wrt.dtype(), shape},
                                         attr::AttentionGradient{p.result.as<attr::Attention>(), p.operand});
  return shape == wrt.shape() ? gradient : sum(gradient, collapsed_axes(shape, wrt.shape()));
}

}  // namespace

std::vector<Op> attention_ops() {
  return {
      {.name = "attention",
       .summary = "softmax(q·kᵀ/√d)·v.",
       .arguments = {{"q"}, {"k"}, {"v"}, {"mask", Argument::condition, Argument::optional}},
       .attributes = {{"causal", Rule::flag, "false"}},
       .build = build_attention,
       .node = {OpId::attention, Form::product, attr::Attention{}},
       .evaluate = evaluate_attention,
       .gradient = attention_gradient},
      {.name = "after_ring",
       .node = {OpId::after_ring, Form::composite, attr::Along{}},
       .expand = expand_after_ring},
      // The gradient of one operand of an attention. For the bias it has the scores' full shape, and is
      // summed afterwards.
      {.name = "attention_gradient",
       .node = {OpId::attention_gradient, Form::product, attr::AttentionGradient{}},
       .evaluate = evaluate_attention_gradient},
  };
}

}  // namespace ingot::ir
