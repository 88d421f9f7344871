// Masks of −1e9 to −1e38 and large scales, at which one rounding too many or too few ruins a result.
#pragma once

#include "tests/random/generator.hpp"
#include "tests/support/values.hpp"

namespace ingot::hunt {

// Makes huge scores of x, and sets them against themselves, as softmax does. The result is mild again, and is
// right only if all readers of a score see one value.
Named through_extremes(Generator& g, const Named& x);

// Gives the leaves that `through_extremes` made their values.
void fill_extremes(test::Data& data);

}  // namespace ingot::hunt
