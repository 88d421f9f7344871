// From Programs to C++ text. The emitter decides nothing.
#pragma once

#include "ir/program.hpp"

namespace ingot::codegen {

struct Generated {
  std::string stem;  // the files are STEM.hpp and STEM.cpp
  std::string header;
  std::string source;
};

Generated emit(const ir::Compiled& compiled);

}  // namespace ingot::codegen
