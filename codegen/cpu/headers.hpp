#pragma once

#include <set>

#include "ir/program/program.hpp"

namespace ingot::codegen {

// The headers in ingot/kernels that the kernel needs beside core.hpp, without their extension. Parsing all of
// them would take much of a small graph's build.
std::set<std::string_view> headers_for(const ir::Program& program, const ir::Kernel& kernel);

}  // namespace ingot::codegen
