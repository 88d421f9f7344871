// The encodings of `--weights`, each as ordinary nodes: those that encode, which `prepare` runs, and then a
// decoding of the kind that a graph could write itself.
#pragma once

#include "ir/graph/module.hpp"

namespace ingot::passes {

// How many neighbouring weights share a scale in the integer encodings.
inline constexpr Index weights_per_scale = 32;

constexpr bool has_scales(ir::Encoding encoding) {
  return encoding == ir::Encoding::i8 || encoding == ir::Encoding::i4;
}

// The f32 values that `weights` have once they are encoded and decoded, with groups along `axis`. A weight
// that the encoding cannot hold is a run-time error, whose message calls the weights `name`.
ir::Value through_encoding(ir::Value weights, Index axis, ir::Encoding encoding, std::string_view name);

// The bytes that weights of this shape take once encoded, scales included.
Index encoded_bytes(const ir::Shape& shape, Index axis, ir::Encoding encoding);

}  // namespace ingot::passes
