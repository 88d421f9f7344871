// The functions that run kernels. Each is an overload that does the work, behind a public function that any
// CPU can run. The public function checks the CPU or, in a portable source, picks the build for it.
#pragma once

#include "codegen/cpp/text.hpp"
#include "ir/program/compiled.hpp"

namespace ingot::codegen {

// The lines before the first #include of a portable source and after its end, which say which builds it
// needs.
struct Enclosure {
  std::string_view opening{};
  std::string_view closing{};
};
Enclosure portable_enclosure(const ir::Compiled& compiled);

// Opens the definition of the overload, which returns a Status. Given `dispatchers`, the source is portable,
// and the public function is added to them.
void open_function(Text& text, std::string_view name, std::vector<std::string> parameters, Text* dispatchers);

}  // namespace ingot::codegen
