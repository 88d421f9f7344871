// One snapshot for all entries. Each is compiled alone, with a `prepare` that says what it needs. Those
// become one function, which computes equal values once.
#pragma once

#include "passes/manager.hpp"

namespace ingot::passes {

// Fills `compiled.preparation` and `compiled.weight_casts`, and points the entries' buffers into its
// snapshot.
void share_snapshot(Compiled& compiled, Manager& manager);

}  // namespace ingot::passes
