// The transformer ops of opset 23.
#include <cmath>
#include <limits>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

constexpr double masked = -std::numeric_limits<double>::infinity();

// To [examples, heads, positions, features], from that or from [examples, positions, heads * features].
Value split_heads(const Operation& o, const Value& x, std::string_view attribute) {
  if (x.rank() == 4) return x;
  const Index heads = o.integer(attribute);
  if (x.rank() != 3 || heads < 1) refuse("cannot split {} into {} heads", to_string(x.shape()), heads);
  return move_axis(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), 2, 1);
}

Value join_heads_like(const Value& x, const Value& original) {
  return original.rank() == 4 ? x : flatten(move_axis(x, 1, 2), 2, 4);
}

// In grouped-query attention, each key and value serves several neighbouring heads.
Value repeat_heads(const Value& x, Index heads) {
  if (x.size(1) == 0 || heads % x.size(1) != 0) refuse("{} heads cannot share {} keys", heads, x.size(1));
  return flatten(expand(unsqueeze(x, {2}), {heads / x.size(1), 1, 1}), 1, 3);
}

Value with_mask(const Value& scores, Value mask) {
  if (mask.dtype() == DType::boolean) mask = where(mask, number(0, scores), number(masked, scores));
  // From opset 24 a mask may stop short of the last key.
  Shape high(mask.rank());
  if (mask.dim(-1) != 1 && (scores.dim(-1) - mask.dim(-1)).is_fixed())
    high.back() = scores.dim(-1) - mask.dim(-1);
  return scores + pad(cast(mask, scores.dtype()), Shape(mask.rank()), high, {.real = masked});
}

Values attention(const Operation& o) {
  const Value q = split_heads(o, o.input(0), "q_num_heads");
  Value k = split_heads(o, o.input(1), "kv_num_heads");
  Value v = split_heads(o, o.input(2), "kv_num_heads");
  const Dim past = o.has_input(4) ? o.input(4).dim(2) : 0;
  if (o.has_input(4)) {
    k = concat({o.input(4), k}, 2);
    v = concat({o.input(5), v}, 2);
  }
  const double scale = o.real("scale", 1 / std::sqrt(static_cast<double>(q.size(3))));
  Value scores = matmul(q, move_axis(repeat_heads(k, q.size(1)), 2, 3)) * scale;
  if (const double cap = o.real("softcap", 0); cap != 0) {
    if (o.has_input(3) || o.flag("is_causal")) refuse("runtimes disagree on 'softcap' together with a mask");
    scores = map("tanh", {scores / cap}) * cap;
  }
  if (o.has_input(3)) scores = with_mask(scores, o.input(3));
  if (o.flag("is_causal")) {
    const Value newest = unsqueeze(slice(arange(o.draft, past + q.dim(2)), 0, past, q.dim(2)), {1});
    scores = where(arange(o.draft, k.dim(2)) > newest, number(masked, scores), scores);
  }
  const Value weights = along("softmax", {scores}, -1);
  return {join_heads_like(matmul(weights, repeat_heads(v, q.size(1))), o.input(0)), k, v};
}

Value rotary_embedding(const Operation& o) {
  const Value x = split_heads(o, o.input(0), "num_heads");
  const Index requested = o.integer("rotary_embedding_dim", 0);
  const Index half = (requested == 0 ? x.size(3) : requested) / 2;
  const auto table = [&](std::size_t position) {
    return unsqueeze(o.has_input(3) ? gather(o.input(position), o.input(3), 0) : o.input(position), {1});
  };
  const Value cos = table(1);
  const Value sin = table(2);
  const bool is_interleaved = o.flag("interleaved");
  const Value a = slice(x, 3, 0, half, is_interleaved ? 2 : 1);
  const Value b = slice(x, 3, is_interleaved ? 1 : half, half, is_interleaved ? 2 : 1);
  const Values products{cos * a, sin * b, sin * a, cos * b};
  const Index pair_axis = is_interleaved ? 4 : 3;
  const Values pair{unsqueeze(products[0] - products[1], {pair_axis}),
                    unsqueeze(products[2] + products[3], {pair_axis})};
  Value rotated = flatten(concat(pair, pair_axis), 3, 5);
  if (2 * half < x.size(3)) rotated = concat({rotated, slice(x, 3, 2 * half, x.size(3) - 2 * half)}, 3);
  return join_heads_like(rotated, o.input(0));
}

}  // namespace

Operators attention_operators() {
  return {
      // The mode only chooses the fourth output, which is refused.
      {"Attention", 6, "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap", attention},
      {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
  };
}

}  // namespace ingot::onnx_import
