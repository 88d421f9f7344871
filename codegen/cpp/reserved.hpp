#pragma once

#include <string_view>

namespace ingot::codegen {

// A keyword, or something that a header may define as a macro.
bool is_reserved(std::string_view identifier);
// A global name of the C library's, or one that generated code needs at that level.
bool is_global_name(std::string_view identifier);

}  // namespace ingot::codegen
