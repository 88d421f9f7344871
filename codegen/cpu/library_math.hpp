#pragma once

#include "ir/program/program.hpp"

namespace ingot::codegen {

// Whether the kernel may call a function that needs "ingot/kernels/library_math.hpp", which is slow to parse.
bool needs_library_math(const ir::Program& program, const ir::Kernel& kernel);

}  // namespace ingot::codegen
