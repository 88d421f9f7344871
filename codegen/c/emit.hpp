// A graph's API in C: a descriptor over the C++ functions, and typed functions over that.
#pragma once

#include "codegen/emit.hpp"

namespace ingot::codegen {

struct GeneratedC {
  std::string header;  // STEM_c.h
  std::string source;  // STEM_c.cc, which no `*.cpp` matches, and which no other graph's source can be
};

GeneratedC emit_c(const ir::Compiled& compiled, Embeds embeds);

// C++ that defines `ingot::c::model`, after the graph's header.
std::string emit_descriptor(const ir::Compiled& compiled, Embeds embeds = Embeds::nothing);

}  // namespace ingot::codegen
