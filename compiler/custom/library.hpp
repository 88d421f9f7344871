// The functions of <cmath> and <algorithm> that can be lifted.
#pragma once

#include "compiler/custom/syntax.hpp"
#include "ir/graph/graph.hpp"

namespace ingot::custom {

// C's spellings, such as "expf", are known too.
bool is_in_library(std::string_view name);
// Applies an Expression::library to the values of its operands.
ir::Value call_library(const Expression& call, ir::Values arguments);

}  // namespace ingot::custom
