#pragma once

#include "ir/program.hpp"
#include "passes/manager.hpp"

namespace ingot::passes {

enum class Functions : std::uint8_t { prepare_and_infer, forward_and_backward, forward_backward };

// Fuses a graph of primitives into kernels, tiles them and plans their memory.
ir::Program lower(ir::Graph graph, Functions functions, Index max_batch, Manager& manager);

}  // namespace ingot::passes
