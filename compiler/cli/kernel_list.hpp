// A function's kernels, as `bench --profile` and `explain --html` show them.
#pragma once

#include "ir/program/program.hpp"

namespace ingot::cli {

struct KernelSummary {
  std::string kind{};  // with its sizes, as in "product [batch][784][256]"
  std::vector<std::string> nodes{};
  bool tiled = false;
  Index steps = 1;  // of the loops around it
  // Estimates for a whole call of the function.
  Index flops = 0;
  Index bytes = 0;
};

struct ListedKernel {
  const ir::Kernel* kernel = nullptr;
  KernelSummary summary{};
};

// In the order in which they run.
std::vector<ListedKernel> list_kernels(const ir::Program& program, const ir::Function& function,
                                       const ir::DimValues& dims);

}  // namespace ingot::cli
