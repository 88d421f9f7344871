// The definition of a public function: the checks of its arguments, and then its statements.
#pragma once

#include "codegen/api/interface.hpp"
#include "codegen/cpu/statements.hpp"

namespace ingot::codegen {

// `dispatchers` is null unless the source is portable.
void define_function(Text& text, const EntryInterface& entry, const ir::Program& program,
                     const ir::Function& function, Definitions& definitions, Text* dispatchers);

}  // namespace ingot::codegen
