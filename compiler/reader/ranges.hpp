// Where each range gets its value: from an input, or from state, whose updates may change it.
#pragma once

#include "compiler/reader/syntax.hpp"

namespace ingot::compiler {

// Lists the dims in a module that has its declarations, and refuses a range that is no axis of any.
void add_dims(ir::Module& module, const DimTable& dims);

// Checks an entry's updates against their state's types, and gives the ranges that they change.
std::map<std::string, ir::Dim> dims_after(const std::map<std::string, ir::Value>& updates,
                                          const EntrySyntax& entry, const ir::Module& module);

}  // namespace ingot::compiler
