// The ops into which ONNX Runtime's optimiser merges a transformer's layers. Each is spelled out again, as
// the compiler fuses them itself.
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

Value plus_optional(const Operation& o, const Value& x, std::size_t position) {
  return o.has_input(position) ? x + o.input(position) : x;
}

// The scale is the input at that position, and the one after it is any shift.
Value layer_norm(const Operation& o, const Value& x, std::size_t scale) {
  Values operands{x, o.input(scale)};
  if (o.has_input(scale + 1)) operands.push_back(o.input(scale + 1));
  return along("layer_norm", operands, -1, {{"eps", Setting::real(o.real("epsilon", 1e-12))}});
}

Values skip_layer_normalization(const Operation& o) {
  if (o.wants_output(1) || o.wants_output(2)) refuse("the mean and the spread are not supported as outputs");
  const Value sum = plus_optional(o, o.input(0), 4) + o.input(1);
  return {layer_norm(o, sum, 2), sum, sum, sum};
}

Values embed_layer_normalization(const Operation& o) {
  const Value ids = o.input(0);
  Value sum = gather(o.input(2), ids, 0);
  sum = sum + (o.has_input(8) ? gather(o.input(3), o.input(8), 0) : slice(o.input(3), 0, 0, ids.dim(1)));
  if (o.has_input(1)) sum = sum + gather(o.input(4), o.input(1), 0);
  const Value y = layer_norm(o, sum, 5);
  if (!o.has_input(7)) return {y, full(o.draft, {ids.dim(0)}, {}, DType::i32), sum};
  const Value is_token = map("eq", {o.input(7), number(1, o.input(7))});
  return {y, reduce("sum", cast(is_token, DType::i32), {1}, false), sum};
}

}  // namespace

Operators fused_operators() {
  using O = const Operation&;
  return {
      {"com.microsoft.BiasGelu", 2, "", [](O o) { return map("gelu", {o.input(0) + o.input(1)}); }},
      {"com.microsoft.EmbedLayerNormalization", 9, "epsilon mask_index_type", embed_layer_normalization},
      {"com.microsoft.FastGelu", 2, "",
       [](O o) { return map("gelu_tanh", {plus_optional(o, o.input(0), 1)}); }},
      {"com.microsoft.Gelu", 1, "", [](O o) { return map("gelu", {o.input(0)}); }},
      {"com.microsoft.QuickGelu", 1, "alpha",
       [](O o) { return o.input(0) * map("sigmoid", {o.input(0) * o.real("alpha", 1.702)}); }},
      {"com.microsoft.SkipLayerNormalization", 5, "epsilon", skip_layer_normalization},
  };
}

}  // namespace ingot::onnx_import
