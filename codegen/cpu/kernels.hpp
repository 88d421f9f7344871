#pragma once

#include "codegen/cpu/sizes.hpp"

namespace ingot::codegen {

// The source's kernel functions. Equal kernels are written once, whatever buffers they run on.
class KernelDefinitions {
 public:
  // Defines the kernel's function unless an equal one exists, and gives its name. The function takes the
  // scope, an argument for each port, and the numbers of the kernel's faults. With `one_row`, its code is for
  // a batch of exactly one.
  std::string define(const ir::Program& program, const ir::Kernel& kernel, bool one_row, SizeSpeller& sizes);

  // For a kernel that is called without a function of its own.
  void include_headers_for(const ir::Program& program, const ir::Kernel& kernel);

  [[nodiscard]] const Text& text() const { return text_; }
  [[nodiscard]] const std::set<std::string_view>& headers() const { return headers_; }

 private:
  Text text_;
  std::set<std::string_view> headers_;
  Scope names_{{"rt", "ingot", "std", "Axes", "View"}};
  std::unordered_map<std::string, std::string> by_definition_;
};

std::string port_type(const ir::Buffer& buffer, const ir::Port& port, SizeSpeller& sizes);
// The runtime call's template arguments.
std::string shape_of(const ir::Kernel& kernel, SizeSpeller& sizes, bool one_row = false);

}  // namespace ingot::codegen
