// The rule that tells a build tool which files a compilation has read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ingot::cli {

// Make and Ninja agree on plain paths. But Ninja, like CMake, takes most of Make's escapes for part of the
// name.
enum class DepfileReader : std::uint8_t { make, ninja };

// The rule has absolute paths. Throws for a path that the reader has no way to spell.
std::string depfile_rule(const std::vector<std::filesystem::path>& targets,
                         const std::vector<std::filesystem::path>& prerequisites, DepfileReader reader);

}  // namespace ingot::cli
