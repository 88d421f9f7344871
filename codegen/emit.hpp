// From Programs to C++ text. The emitter decides nothing.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "ir/program/compiled.hpp"

namespace ingot::codegen {

// The bytes of a file, in order.
using Pieces = std::vector<std::span<const std::byte>>;

struct Generated {
  std::string stem;
  std::string header;  // STEM.hpp
  std::string source;  // STEM.cpp
  Pieces embedded;     // STEM.cpp.bin, if there are any. They point into the options' weights.
};

// For instruments: gives a C++ declaration that is in scope for exactly the kernel's call.
using Probe = std::function<std::string(const ir::Kernel&)>;

// The bytes of every parameter and all learned state, and of any other state.
using Weights = std::map<std::string, std::span<const std::byte>>;

struct Options {
  Probe probe{};
  const Weights* embedded = nullptr;
  bool portable = false;  // the source is compiled once for each instruction set, and picks one as it runs
};

Generated emit(const ir::Compiled& compiled, const Options& options = {});

}  // namespace ingot::codegen
