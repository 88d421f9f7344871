// Finds where a graph spells out (cast(codes) - zero) * scale, under any views and padding.
#pragma once

#include "passes/graph/repeated.hpp"

namespace ingot::passes {

struct Decoding {
  Value codes;  // of a dtype under 32 bits, in the decoded value's shape
  std::optional<Repeated> zero{};
  std::optional<Repeated> scale{};
  // If the codes are `nibbles`: the bytes that they come from, each of which has a run of two.
  std::optional<Repeated> bytes{};

  // Whether the zero, if any, is a whole number that the codes' dtype holds.
  [[nodiscard]] bool has_zero_among_codes() const;
  // The bytes, if each holds two neighbouring codes along `axis`.
  [[nodiscard]] Value bytes_along(Index axis) const;
};

// The decoding that gives x, if there is one. x must be f32 or i32.
std::optional<Decoding> decoding_of(Value x);
// The decoded value in `dtype`.
Value decode(const Decoding& x, DType dtype);

// Whether x follows from parameters and constants alone, as far as a short search shows.
bool is_weight(Value x);

}  // namespace ingot::passes
