// A function's loops, and its calls of kernels.
#pragma once

#include <functional>

#include "codegen/cpu/kernels.hpp"

namespace ingot::codegen {

// What the functions of one source file have in common.
struct Definitions {
  SizeSpeller sizes;
  std::function<std::string(const ir::Kernel&)> probe;
  KernelDefinitions kernels{};
  Text tables{};
  std::unordered_map<std::string, std::string> table_by_contents{};
};

// How the statements spell a buffer of the caller's.
struct CallerMemory {
  std::string start;
  std::string span{};        // the span that is empty where the caller has left an optional buffer out
  bool gets_a_name = false;  // `start` is too long to repeat
  // Set where the memory is on loan: `start` borrows it, or gives null, and this statement ends the loan.
  std::string giving_back{};
};

// What the statements take from the function around them.
struct Frame {
  std::function<CallerMemory(const ir::Buffer&)> caller;
  std::string seed{};
};

// The statements expect an rt::Scope named `call` and any `dims`, and return a failed Status where a check
// fails.
void write_statements(Text& text, const ir::Program& program, const ir::Function& function,
                      const Frame& frame, Definitions& definitions);

}  // namespace ingot::codegen
