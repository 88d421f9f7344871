// The functions that run kernels. A portable source has a build of each for every instruction set.
#pragma once

#include "codegen/text.hpp"

namespace ingot::codegen {

// Opens the definition of one that returns a Status. Given `dispatchers`, it opens this build's overload
// instead, and adds to them the public function, which picks a build.
void open_function(Text& text, std::string_view name, std::vector<std::string> parameters, Text* dispatchers);

}  // namespace ingot::codegen
