// Random graphs are far too small to reach most thresholds of the real Target, so trials lower those.
#pragma once

#include "passes/cpu/target.hpp"

namespace ingot::hunt {

// For half of the seeds, each threshold has an even chance to lie among the sizes that random graphs have.
passes::Target with_low_thresholds(passes::Target target, std::int64_t seed);

}  // namespace ingot::hunt
