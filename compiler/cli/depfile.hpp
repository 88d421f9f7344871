// The rule that tells a build tool which files a compilation has read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ingot::cli {

// They agree on plain paths. But Ninja, like CMake, takes most of Make's escapes for part of the name.
enum class DepfileReader : std::uint8_t { make, ninja };

// With absolute paths. Throws for one that the reader has no way to spell.
std::string depfile_rule(const std::vector<std::filesystem::path>& targets,
                         const std::vector<std::filesystem::path>& prerequisites, DepfileReader reader);

}  // namespace ingot::cli
