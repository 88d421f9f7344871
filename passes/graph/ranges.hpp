// What the graph alone proves about a value's elements.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// Both ends are included. NaN is no part of it.
struct Range {
  double low = 0;
  double high = 0;

  bool operator==(const Range&) const = default;
  [[nodiscard]] bool is_within(Range other) const { return other.low <= low && high <= other.high; }
};

// Of exact products, which do not wrap. Both must be finite.
Range operator*(Range a, Range b);

Range range_of(DType dtype);

// What is taken for granted about one value behind another.
struct Assumption {
  Value value{};
  Range range{};
};
Range range_of(Value x, Assumption assumed = {});

// Whether x is a clamp or a `relu`, or has only been scaled, cast or moved since one.
bool is_clamped(Value x);

}  // namespace ingot::passes
