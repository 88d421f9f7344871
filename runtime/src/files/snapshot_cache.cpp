// To read all of a cache would take much of the time that it saves. So `write` gives the file a time in the
// past, and notes that in the header. While the file has that time, nothing has written to it, and only the
// bytes that could make `infer` leave its buffers are checked. With any other time, all are.
#include "files/snapshot_cache.hpp"

#include <chrono>
#include <cstring>

#include "files/failure.hpp"
#include "files/pages.hpp"
#include "ingot/atomic_file.hpp"
#include "ingot/checksum.hpp"

namespace ingot::files {
namespace {

namespace fs = std::filesystem;
using detail::Checksum;

constexpr std::array<char, 8> signature{'I', 'N', 'G', 'O', 'T', 'S', 'N', 'P'};
constexpr std::size_t snapshot_start = 4096;  // which keeps the alignment that it has in memory

// Every release must keep this layout, or it would take the caches of others for damaged ones.
struct CacheHeader {
  std::array<char, 8> start = signature;
  std::uint64_t origin = 0;  // a checksum of all that decides the snapshot's bytes
  std::uint64_t file_bytes = 0;
  std::int64_t file_time = 0;
  std::uint64_t trusted_bytes_checksum = 0;
  std::uint64_t all_bytes_checksum = 0;
  std::uint64_t own_checksum = 0;

  [[nodiscard]] std::uint64_t checksum() const {
    return Checksum()
        .add(std::as_bytes(std::span(this, 1)).first(offsetof(CacheHeader, own_checksum)))
        .value();
  }
};

std::int64_t ticks(fs::file_time_type time) {
  return static_cast<std::int64_t>(time.time_since_epoch().count());
}

void add_weights(Checksum& sum, const Safetensors& weights) {
  for (const auto& [key, value] : weights.metadata()) sum.add(key).add(value);
  for (const Safetensors::File& file : weights.files()) {
    sum.add(file.input.size()).add(static_cast<std::uint64_t>(ticks(file.input.modified())));
    for (const StoredTensor& tensor : file.tensors) {
      sum.add(tensor.name).add(tensor.type->safetensors_name).add(tensor.start);
      sum.add(std::as_bytes(std::span(tensor.shape)));
    }
  }
}

[[noreturn]] void fail_as_damaged(const std::string& cause) {
  fail("the cache is damaged: " + cause + "; delete it, and it will be written again");
}

CacheHeader header_of(const MappedFile& file) {
  CacheHeader header;
  if (file.size == 0) fail_as_damaged("it is empty");
  if (std::memcmp(file.start.get(), signature.data(), std::min(file.size, signature.size())) != 0)
    fail(
        "not a cache that Ingot wrote, so it is left alone; give the cache another name, or delete this "
        "file");
  if (file.size < sizeof header) fail_as_damaged("it is cut short");
  std::memcpy(&header, file.start.get(), sizeof header);
  if (header.own_checksum != header.checksum()) fail_as_damaged("its header has changed");
  if (file.size != header.file_bytes)
    fail_as_damaged("it has " + std::to_string(file.size) + " bytes, not " +
                    std::to_string(header.file_bytes));
  return header;
}

}  // namespace

SnapshotCache::SnapshotCache(fs::path path, const detail::SnapshotFormat& format, std::size_t bytes,
                             const Safetensors& weights)
    : path_(std::move(path)), format_(format), bytes_(bytes) {
  Checksum sum;
  sum.add(format.code).add(format.instruction_set).add(format.features).add(bytes);
  add_weights(sum, weights);
  origin_ = sum.value();
}

std::uint64_t SnapshotCache::checksum_of_trusted_bytes(const std::byte* snapshot) const {
  const std::span all(snapshot, bytes_);
  return Checksum().add(all.first(format_.index_bytes)).add(all.subspan(format_.tensor_bytes)).value();
}

std::uint64_t SnapshotCache::checksum_of_all_bytes(const std::byte* snapshot) const {
  return Checksum().add(std::span(snapshot, bytes_)).value();
}

std::shared_ptr<const std::byte> SnapshotCache::map() const {
  std::error_code unknown;  // whoever opens the file reports it
  const fs::file_status status = fs::status(path_, unknown);
  if (status.type() == fs::file_type::not_found) return nullptr;
  if (fs::exists(status) && !fs::is_regular_file(status)) fail("a cache must be a file, and this is none");
  const MappedFile file(path_);
  const CacheHeader header = header_of(file);
  if (header.origin != origin_ || file.size != snapshot_start + bytes_) return nullptr;

  const std::byte* snapshot = file.start.get() + snapshot_start;
  const bool is_untouched = ticks(fs::last_write_time(path_, unknown)) == header.file_time;
  if (checksum_of_trusted_bytes(snapshot) != header.trusted_bytes_checksum ||
      (!is_untouched && checksum_of_all_bytes(snapshot) != header.all_bytes_checksum)) {
    fail_as_damaged("its contents have changed");
  }
  return {file.start, snapshot};
}

Result SnapshotCache::write(const std::byte* snapshot) const {
  // No file system's times are coarser than FAT's two seconds.
  using Coarsest = std::chrono::duration<std::int64_t, std::ratio<2>>;
  const fs::file_time_type past =
      std::chrono::floor<Coarsest>(fs::file_time_type::clock::now()) - Coarsest(1);
  CacheHeader header{.origin = origin_,
                     .file_bytes = snapshot_start + bytes_,
                     .file_time = ticks(past),
                     .trusted_bytes_checksum = checksum_of_trusted_bytes(snapshot),
                     .all_bytes_checksum = checksum_of_all_bytes(snapshot)};
  header.own_checksum = header.checksum();
  std::array<std::byte, snapshot_start> start{};
  std::memcpy(start.data(), &header, sizeof header);
  const std::span<const std::byte> parts[] = {start, {snapshot, bytes_}};
  Result written = write_atomically(path_, parts);
  std::error_code only_slower;
  if (written) fs::last_write_time(path_, past, only_slower);
  return written;
}

}  // namespace ingot::files
