// The project that `ingot init` writes, with %NAME% for the graph's name.
#pragma once

#include <string_view>

namespace ingot::cli::starter {

extern const std::string_view cmake_lists;
extern const std::string_view graph;
extern const std::string_view program;

}  // namespace ingot::cli::starter
