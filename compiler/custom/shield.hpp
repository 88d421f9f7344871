// Keeps NaN out of the gradient of values that a function computes and then does not use.
#pragma once

#include "compiler/custom/constant_folder.hpp"

namespace ingot::custom {

// Where a branch drops a value, the value's gradient is 0. But on its way back, that 0 may meet an infinite
// or undefined slope, as in `r = sqrt(x); return x > 0 ? r : 0`, and become NaN. This gives a value equal to
// `result`, whose gradient is set to 0 again at such elements before it is added to any other. The function's
// own nodes are those from `first` on.
ir::Value shield_gradients(ir::Value result, ir::NodeId first, ConstantFolder& folder);

}  // namespace ingot::custom
