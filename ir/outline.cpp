#include "ir/outline.hpp"

#include <fmt/ranges.h>

namespace ingot::ir {

std::string outline(const Kernel& kernel) {
  std::vector<std::string> axes;
  for (const Shape& group : kernel.axes) {
    std::vector<std::string> sizes;
    for (const Index size : group)
      sizes.push_back(size >= 0       ? std::to_string(size)
                      : size == batch ? "batch"
                                      : fmt::format("batch*{}", -size));
    axes.push_back(fmt::format("[{}]", fmt::join(sizes, ",")));
  }
  return fmt::format("{} {}", purpose(kernel), fmt::join(axes, ""));
}

}  // namespace ingot::ir
