// Memory straight from the operating system, which takes room only where it is touched.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

namespace ingot::files {

std::shared_ptr<std::byte> zeroed_pages(std::size_t bytes);

// A whole file, whose pages every process that maps it shares.
struct MappedFile {
  explicit MappedFile(const std::filesystem::path& path);

  std::shared_ptr<const std::byte> start;  // null for an empty file
  std::size_t size = 0;
};

}  // namespace ingot::files
