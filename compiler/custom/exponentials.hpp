// C++ has no sigmoid and no softplus, so functions spell them with an `exp` that overflows. The value may
// survive that, but the gradient does not.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::custom {

// `x` without its `exp`, if it is a / (1 + exp(z)), log(1 + exp(z)) or log1p(exp(z)), and else `x` itself.
// The function's own nodes start at `first`; how its arguments were made does not count.
ir::Value without_overflow(ir::Value x, ir::NodeId first);

}  // namespace ingot::custom
