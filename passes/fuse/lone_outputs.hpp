// The caller may leave an output out, so a kernel that others need too cannot write to it. That kernel would
// store the output in the workspace, for a copy to pick up. Where the output follows from what the kernel
// stores anyway, a kernel of its own costs no more than that copy, and needs no workspace.
#pragma once

#include <set>

#include "passes/fuse/fusion.hpp"

namespace ingot::passes {

// The stored values from which such outputs follow, and whose kernels those should therefore stay out of.
std::set<NodeId> sources_of_lone_outputs(const Kernels& kernels, const Fusion& fusion);

}  // namespace ingot::passes
