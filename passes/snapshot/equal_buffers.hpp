// Finds the buffers that end up with equal contents, by numbering values.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// For each buffer, the first to hold what it holds once all of `kernels` have run. It may be the same one.
std::vector<BufferId> first_equal_buffers(const std::vector<Buffer>& buffers, const Block& kernels);

}  // namespace ingot::passes
