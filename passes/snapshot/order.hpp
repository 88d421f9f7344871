// Orders the kernels of `prepare` so that little memory is held beside the snapshot.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// All the work on one matrix comes together, so that its temporaries, and a parameter that is read from a
// file, are freed before the next matrix needs its own. The largest matrix goes first, while most of the
// snapshot is still untouched.
Block in_frugal_order(const std::vector<Buffer>& buffers, Block kernels);

}  // namespace ingot::passes
