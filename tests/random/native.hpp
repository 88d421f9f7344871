// Many trials' generated code in one shared library, so that the runtime's headers are read once.
#pragma once

#include <filesystem>

#include "tests/random/trial.hpp"

namespace ingot::hunt {

// Writes the trial's source into the folder, with a function to call it by.
void write_source(const Trial& trial, const std::filesystem::path& folder, const std::string& name);

// Builds the sources with these names, and gives the compiler's complaints, if it failed.
std::string build_library(const std::filesystem::path& folder, const std::vector<std::string>& names,
                          const std::vector<std::string>& flags);

// Runs each function on one thread and on two. Throws std::logic_error where a result is wrong.
void check_library(const Trial& trial, const std::filesystem::path& folder, const std::string& name);

}  // namespace ingot::hunt
