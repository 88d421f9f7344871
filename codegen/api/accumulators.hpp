// An entry's accumulator types, and the functions that refresh and update them.
#pragma once

#include "codegen/api/interface.hpp"
#include "codegen/cpp/text.hpp"
#include "codegen/cpu/kernels.hpp"

namespace ingot::codegen {

void declare_accumulators(Text& text, const EntryInterface& entry);
// `update` has a kernel for each table of each type.
void define_accumulators(Text& text, const EntryInterface& entry, const ir::Program& program,
                         const ir::Function& update, KernelDefinitions& kernels, Text* dispatchers);

}  // namespace ingot::codegen
