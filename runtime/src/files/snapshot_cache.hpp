// A snapshot in a file, as it lies in memory, behind a header that says what it was made from.
#pragma once

#include <memory>

#include "files/safetensors.hpp"
#include "ingot/snapshot.hpp"

namespace ingot::files {

class SnapshotCache {
 public:
  // For a Prepared of `bytes`, which code of `format` makes from `weights`.
  SnapshotCache(std::filesystem::path path, const detail::SnapshotFormat& format, std::size_t bytes,
                const Safetensors& weights);

  // Null where there is no file, or it is a cache of something else. Fails where it is damaged, or no cache.
  [[nodiscard]] std::shared_ptr<const std::byte> map() const;
  // Atomic.
  Result write(const std::byte* snapshot) const;

 private:
  [[nodiscard]] std::uint64_t checksum_of_trusted_bytes(const std::byte* snapshot) const;
  [[nodiscard]] std::uint64_t checksum_of_all_bytes(const std::byte* snapshot) const;

  std::filesystem::path path_;
  detail::SnapshotFormat format_;
  std::size_t bytes_;
  std::uint64_t origin_;
};

}  // namespace ingot::files
