// Keeps NaN out of the gradient of values that a function computes and then does not use.
#pragma once

#include "compiler/custom/constant_folder.hpp"

namespace ingot::custom {

// Where a branch drops a value, the value's gradient is 0. But on its way back, that 0 may meet an infinite
// or undefined slope, as in `r = sqrt(x); return x > 0 ? r : 0`, and become NaN. This gives an equal of
// `result` in which such elements are set to 0 again before they join any that count. It looks at the nodes
// from `first` on.
ir::Value shield_gradients(ir::Value result, ir::NodeId first, ConstantFolder& folder);

}  // namespace ingot::custom
