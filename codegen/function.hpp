#pragma once

#include "codegen/interface.hpp"
#include "codegen/kernels.hpp"

namespace ingot::codegen {

// What the functions of one source file have in common.
struct Shared {
  Kernels kernels;
  Text tables;
  Scope table_names;
  std::unordered_map<std::string, std::string> table_by_contents;
  Probe probe;
  Text* dispatchers = nullptr;  // of a portable source
};

// A function's definition. A `prepare` becomes statements instead, for the one function that prepares all
// entries.
Text function_text(const EntryInterface& entry, const ir::Program& program, const ir::Function& function,
                   Shared& shared);

}  // namespace ingot::codegen
