// What the graph alone proves about a value's elements.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// Both ends are included. A range says nothing about NaN.
struct Range {
  double low = 0;
  double high = 0;

  bool operator==(const Range&) const = default;
  [[nodiscard]] bool is_within(Range other) const { return other.low <= low && high <= other.high; }
};

// The range of exact products, which do not wrap. Both ranges must be finite.
Range operator*(Range a, Range b);

Range range_of(DType dtype);

// A range that `range_of` takes for granted for one of the values that x depends on.
struct Assumption {
  Value value{};
  Range range{};
};
Range range_of(Value x, Assumption assumed = {});

// Whether x is a clamp or a `relu`, or has only been scaled, cast or moved since one.
bool is_clamped(Value x);

}  // namespace ingot::passes
