// The input is a patch for a sound cache: a new size, and then pairs of a position and a byte.
#include <cstring>

#include "ingot/load_prepared.hpp"
#include "tests/fuzz/support.hpp"

namespace {

using namespace ingot;

constexpr std::size_t snapshot_bytes = 256;

Result load(std::shared_ptr<const void>& snapshot) {
  const detail::SnapshotType type{{},
                                  snapshot_bytes,
                                  [](detail::SnapshotFormat& format) {
                                    format = {.index_bytes = 64, .tensor_bytes = 192};
                                    return Status();
                                  },
                                  [](const detail::ParamSource& /*source*/, void* zeros) {
                                    std::memset(zeros, 'x', snapshot_bytes);
                                    return Status();
                                  }};
  return detail::load_snapshot("weights", type, {}, {.cache = "cache"}, snapshot);
}

std::string sound_cache() {
  std::shared_ptr<const void> snapshot;
  std::filesystem::remove("cache");
  fuzz::require(write_safetensors("weights", TensorFile{}) && load(snapshot),
                "the working directory takes files");
  std::ifstream stream("cache", std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string sound = sound_cache();
  std::string cache = sound;
  const auto number_at = [&](std::size_t at) { return std::size_t{256} * data[at] + data[at + 1]; };
  for (std::size_t at = 2; at + 3 <= size; at += 3)
    cache[number_at(at) % cache.size()] = static_cast<char>(data[at + 2]);
  if (size >= 2 && number_at(0) < 2 * cache.size()) cache.resize(number_at(0));
  fuzz::saved_as("cache", cache);
  if (std::shared_ptr<const void> snapshot; load(snapshot)) {
    fuzz::require(std::string_view(static_cast<const char*>(snapshot.get()), snapshot_bytes) ==
                      std::string(snapshot_bytes, 'x'),
                  "a cache that is accepted holds the snapshot");
  }
  return 0;
}
