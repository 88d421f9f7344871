// Attention, as opset 23 and ONNX Runtime spell it, and rotary embeddings.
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

double default_scale(const Value& q) { return 1 / std::sqrt(static_cast<double>(q.size(3))); }

Value scaled_scores(const Value& q, const Value& k, double scale) {
  return matmul(q, move_axis(repeat_heads(k, q.size(1)), 2, 3)) * scale;
}

// The first query comes after `past` keys.
Value without_future(const Value& scores, const Dim& past) {
  Draft& draft = scores.draft();
  const Value newest = unsqueeze(slice(arange(draft, past + scores.dim(2)), 0, past, scores.dim(2)), {1});
  return where(arange(draft, scores.dim(3)) > newest, number(masked, scores), scores);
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
  const Value products = scaled_scores(q, k, o.real("scale", default_scale(q)));
  Value with_masks = o.has_input(3) ? with_mask(products, o.input(3)) : products;
  if (o.flag("is_causal")) with_masks = without_future(with_masks, past);
  Value scores = with_masks;
  if (const double cap = o.real("softcap", 0); cap != 0) {
    if (o.has_input(3) || o.flag("is_causal")) refuse("runtimes disagree on 'softcap' together with a mask");
    scores = map("tanh", {scores / cap}) * cap;
  }
  const Values stages{products, with_masks, scores, along("softmax", {scores}, -1)};
  const Index shown = o.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(stages))
    refuse("attribute qk_matmul_output_mode={} is not supported", shown);
  return {join_heads_like(matmul(stages.back(), repeat_heads(v, q.size(1))), o.input(0)), k, v,
          stages[shown]};
}

// ONNX Runtime's masks give each example's count of keys, or a flag for each key, or for each query and key.
// A masked score is only lowered, so an example without keys still has a result.
Value with_padding_mask(const Operation& o, const Value& scores, const Value& mask) {
  if (mask.rank() < 1 || mask.rank() > 3 || (mask.rank() == 1 && mask.dim(0) != scores.dim(0)))
    refuse("a mask of shape {} is not supported", to_string(mask.shape()));
  const Value keeps = mask.rank() == 1
                          ? arange(o.draft, scores.dim(3), mask.dtype()) < unsqueeze(mask, {1, 2, 3})
                          : unsqueeze(mask, mask.rank() == 2 ? Ints{1, 2} : Ints{1}) > 0;
  const Values terms{number(0, scores), number(o.real("mask_filter_value", -10000), scores)};
  return scores + where(keeps, terms[0], terms[1]);
}

struct Heads {
  Value q, k, v;

  // Returns how many keys come first.
  Dim prepend(const Value& keys, const Value& values) {
    k = concat({keys, k}, 2);
    v = concat({values, v}, 2);
    return keys.dim(2);
  }
};

// What ONNX Runtime's two ops share. They have their masks at different positions.
Value runtime_attention(const Operation& o, const Heads& heads, const Dim& past, std::size_t mask) {
  constexpr std::size_t score_bias = 5;
  const double scale = o.real("scale", 0);
  Value scores = scaled_scores(heads.q, heads.k, scale != 0 ? scale : default_scale(heads.q));
  if (o.has_input(score_bias)) scores = scores + o.input(score_bias);
  if (o.has_input(mask)) scores = with_padding_mask(o, scores, o.input(mask));
  if (o.flag("unidirectional") && scores.dim(2) != 1) scores = without_future(scores, past);
  return join_heads_like(matmul(along("softmax", {scores}, -1), repeat_heads(heads.v, scores.size(1))),
                         o.input(0));
}

Values attention_with_projections(const Operation& o) {
  if (o.flag("do_rotary") || o.flag("past_present_share_buffer"))
    refuse("'do_rotary' and 'past_present_share_buffer' are not supported");
  const Value weights = o.input(1);
  const Ints widths = o.ints("qkv_hidden_sizes", Ints(3, weights.size(1) / 3));
  if (widths.size() != 3) refuse("attribute 'qkv_hidden_sizes' must have three numbers");
  Value all = matmul(o.input(0), weights);
  if (o.has_input(2)) all = all + o.input(2);
  Values parts;
  for (Index first = 0; const Index width : widths) {
    parts.push_back(split_heads(o, slice(all, -1, first, width), "num_heads"));
    first += width;
  }
  Heads heads{parts[0], parts[1], parts[2]};
  Dim past = 0;
  if (o.has_input(4)) {
    const Value keys = pick(o.input(4), 0, 0);
    past = heads.prepend(keys, pick(o.input(4), 0, 1));
  }
  const Value y = runtime_attention(o, heads, past, 3);
  if (!o.wants_output(1)) return {y};
  return {y, concat({unsqueeze(heads.k, {0}), unsqueeze(heads.v, {0})}, 0)};
}

Values multi_head_attention(const Operation& o) {
  if (o.input(0).rank() != 3 || !o.has_input(2)) refuse("packed queries, keys and values are not supported");
  Values parts;
  Dim first = 0;
  for (std::size_t position = 0; position < 3; ++position) {
    Value x = o.input(position);
    // Keys and values that are split into heads have their bias already.
    if (o.has_input(3) && x.rank() == 3) x = x + slice(o.input(3), 0, first, x.dim(2));
    first = first + x.dim(-1);
    parts.push_back(split_heads(o, x, "num_heads"));
  }
  Heads heads{parts[0], parts[1], parts[2]};
  const Dim past = o.has_input(6) ? heads.prepend(o.input(6), o.input(7)) : 0;
  return {runtime_attention(o, heads, past, 4), heads.k, heads.v};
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
      {"Attention", 6, "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap", attention},
      {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
      {"com.microsoft.Attention", 6,
       "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes scale "
       "unidirectional",
       attention_with_projections},
      {"com.microsoft.MultiHeadAttention", 8, "mask_filter_value num_heads scale unidirectional",
       multi_head_attention},
  };
}

}  // namespace ingot::onnx_import
