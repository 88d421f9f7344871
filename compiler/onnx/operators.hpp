// The table of ONNX operators. Each is defined once, in a file of ops/.
#pragma once

#include <map>

#include "compiler/onnx/layout.hpp"
#include "compiler/onnx/math.hpp"
#include "compiler/onnx/operation.hpp"

namespace ingot::onnx_import {

// A translation gives one value or several. A node that asks for more is refused.
struct Results {
  Results(Value only) : values{only} {}
  Results(Values all) : values(std::move(all)) {}
  Values values;
};

inline constexpr std::size_t any_number = -1;

struct Operator {
  std::string_view name;
  std::size_t most_inputs;
  std::string_view attributes;  // all that it accepts, with spaces between; any other is refused
  std::function<Results(const Operation&)> translate;
  Index since = 1;  // the first opset in which the op means what `translate` takes it to
};
using Operators = std::vector<Operator>;

const std::map<std::string_view, Operator>& operators();

Operators attention_operators();
Operators classical_operators();
Operators control_operators();
Operators convolution_operators();
Operators elementwise_operators();
Operators fused_operators();
Operators indexing_operators();
Operators layout_operators();
Operators normalization_operators();
Operators pooling_operators();
Operators product_operators();
Operators quantised_operators();
Operators quantising_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators sampling_operators();
Operators signal_operators();
Operators source_operators();

}  // namespace ingot::onnx_import
