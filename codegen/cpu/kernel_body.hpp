#pragma once

#include "codegen/cpu/sizes.hpp"

namespace ingot::codegen {

// The statements of a kernel's lambda, over the site `at`, or over `row` where it has reductions.
Text kernel_body(const ir::Kernel& kernel, const std::vector<std::string>& port_names, SizeSpeller& sizes);

// The name of the parameter that holds the fault number of the kernel's check number `check`.
std::string fault_parameter(std::size_t check);

}  // namespace ingot::codegen
