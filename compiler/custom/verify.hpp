// Checks generated code with Clang, without building it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ingot::custom {

struct SourceFile {
  std::string name{};
  std::string text{};
};

// Parses `source`, which may include `header`; neither need be on disk. Throws Clang's errors as an
// ir::Error.
void verify_source(const SourceFile& source, const SourceFile& header,
                   const std::vector<std::filesystem::path>& include_directories);

}  // namespace ingot::custom
