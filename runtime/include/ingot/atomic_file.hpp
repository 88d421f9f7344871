// Replaces a file so that a reader, a crash or a full disk sees either all of the old or all of the new.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

#include "ingot/result.hpp"

namespace ingot {

// The two halves of an atomic write, for callers who stage several files before they commit any.
// Links are followed and permissions kept, and a read-only file is refused.
// A device or a pipe cannot be replaced: `stage` writes to it.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();  // discards what was staged and not committed

  // Writes the whole content to a temporary file beside the target, and flushes it to disk.
  Result stage(std::span<const std::span<const std::byte>> parts);
  Result stage(std::string_view content);
  // Puts the staged content in the target's place.
  Result commit();

 private:
  void discard();

  std::filesystem::path path_;    // as the caller spelled it
  std::filesystem::path target_;  // with links resolved
  std::filesystem::path temporary_;
  bool staged_ = false;
};

Result write_atomically(const std::filesystem::path& path, std::span<const std::span<const std::byte>> parts);
Result write_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace ingot
