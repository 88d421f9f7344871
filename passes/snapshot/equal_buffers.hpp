// Finds the buffers that end up with equal contents, by numbering values.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// For each buffer, the one that is finished first among those with the same final contents. That may be the
// buffer itself.
std::vector<BufferId> first_equal_buffers(const std::vector<Buffer>& buffers, const Block& kernels);

}  // namespace ingot::passes
