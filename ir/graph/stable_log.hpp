// Logarithms that overflow as they are written, such as log(sigmoid(x)). Every graph has them replaced before
// it is evaluated or compiled, and `grad` differentiates the replacement, so builders may write them plainly.
#pragma once

#include <functional>
#include <optional>

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// A logarithm, computed straight from what went into the exponential beneath it.
struct StableLog {
  Value exponent;
  std::function<Value(Value exponent)> build;
};

// Knows the logarithms of sigmoid(x), 1 - sigmoid(x), softmax(x) and 1 + exp(x), also where views, casts and
// gathers come between.
std::optional<StableLog> stable_log(Value logarithm);

}  // namespace ingot::ir
