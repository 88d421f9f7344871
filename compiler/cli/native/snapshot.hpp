// Runs `prepare` on this machine for a CPU without vectors, so that a microcontroller can keep the result in
// flash.
#pragma once

#include "codegen/emit.hpp"

namespace ingot::cli {

// Builds without vector instructions lay a snapshot out alike, whatever their CPU.
std::vector<std::byte> scalar_snapshot(const ir::Compiled& compiled, const codegen::Weights& weights);

}  // namespace ingot::cli
