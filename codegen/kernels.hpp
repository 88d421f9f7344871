#pragma once

#include "codegen/names.hpp"
#include "codegen/text.hpp"
#include "ir/program.hpp"

namespace ingot::codegen {

// The source's kernel functions. Equal kernels are written once, whatever buffers they run on.
class Kernels {
 public:
  // The function's name. It takes the scope, an argument for each port, and the numbers of the kernel's
  // faults.
  std::string define(const ir::Program& program, const ir::Kernel& kernel);
  // The same for a batch of one row. It is always inlined.
  std::string define_for_one_row(const ir::Program& program, ir::Kernel kernel);

  [[nodiscard]] const Text& text() const { return text_; }

 private:
  std::string define(const ir::Program& program, const ir::Kernel& kernel, std::string_view specifier,
                     std::string_view suffix);

  Text text_;
  Scope names_{{"rt", "ingot", "std", "Axes", "View"}};
  std::unordered_map<std::string, std::string> by_definition_;
};

std::string port_type(const ir::Buffer& buffer, const ir::Port& port);
// The runtime call's template arguments.
std::string shape_of(const ir::Kernel& kernel);

}  // namespace ingot::codegen
