// The snapshot's type, and the functions that fill it and say how it is laid out.
#pragma once

#include "codegen/api/interface.hpp"
#include "codegen/cpu/statements.hpp"

namespace ingot::codegen {

void declare_prepared(Text& text, const GraphInterface& graph);
void declare_preparing(Text& text, const GraphInterface& graph);

// `once` takes the code that only one build of a portable source has. `dispatchers` is null unless the source
// is portable.
void define_preparing(Text& text, Text& once, const GraphInterface& graph, Definitions& definitions,
                      Text* dispatchers);
// `code` is all the text that decides what the snapshot holds. Its checksum identifies the format.
void define_snapshot_format(Text& text, const GraphInterface& graph, std::string_view code,
                            Text* dispatchers);

}  // namespace ingot::codegen
