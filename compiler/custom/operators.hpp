// C++'s operators and conversions, in graph ops.
#pragma once

#include "compiler/custom/syntax.hpp"
#include "ir/graph/graph.hpp"

namespace ingot::custom {

int width_of(DType dtype);

ir::Value convert(ir::Value x, Scalar from, Scalar to);
ir::Value unary_operator(std::string_view symbol, ir::Value x);
// Both operands have `type`. Checking a divisor or a shift count is up to the caller.
ir::Value binary_operator(std::string_view symbol, Scalar type, ir::Value a, ir::Value b);

}  // namespace ingot::custom
