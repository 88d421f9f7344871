#include "ingot/load_prepared.hpp"

#include <algorithm>

#include "files/pages.hpp"
#include "files/snapshot_cache.hpp"
#include "files/weights_file.hpp"

namespace ingot::detail {
namespace {

// Reads each parameter when `prepare` first asks for it, and frees it when `prepare` gives it back.
class ParamReader {
 public:
  ParamReader(files::WeightsFile& file, std::span<const TensorInfo> params) : file_(file), params_(params) {}

  std::shared_ptr<const std::byte> prepare(const SnapshotType& type) {
    std::shared_ptr<std::byte> snapshot = files::zeroed_pages(type.bytes);
    const Status prepared = type.fill({this, lend, take_back}, snapshot.get());
    if (failure_) std::rethrow_exception(failure_);
    if (!prepared) files::fail(prepared.message());
    return snapshot;
  }

 private:
  // No exception may pass through generated code, which may be built without them.
  static const void* lend(const void* owner, std::size_t offset) noexcept {
    const auto& self = *static_cast<const ParamReader*>(owner);
    try {
      const TensorInfo& info = *std::ranges::find(self.params_, offset, &TensorInfo::offset);
      std::vector<std::byte>& data = self.lent_[offset] = self.file_.read(info, std::string(info.name));
      if (data.empty()) data.resize(1);  // as null would mean a failure
      return data.data();
    } catch (...) {
      self.failure_ = std::current_exception();
      return nullptr;
    }
  }

  static void take_back(const void* owner, std::size_t offset, std::size_t /*bytes*/) noexcept {
    static_cast<const ParamReader*>(owner)->lent_.erase(offset);
  }

  files::WeightsFile& file_;
  std::span<const TensorInfo> params_;
  mutable std::map<std::size_t, std::vector<std::byte>> lent_;
  mutable std::exception_ptr failure_;
};

Result load_through_cache(const std::filesystem::path& path, const SnapshotType& type,
                          files::WeightsFile& weights, const std::filesystem::path& cache_path,
                          std::shared_ptr<const std::byte>& snapshot) {
  SnapshotFormat format;
  if (const Status described = type.describe(format); !described) return described;
  const files::SnapshotCache cache(cache_path, format, type.bytes, weights.source());
  const auto map = [&] {
    if (auto mapped = cache.map()) snapshot = std::move(mapped);
  };
  Result result = files::attempt(cache_path, map);
  if (!result || snapshot) return result;
  result = files::attempt(path, [&] { snapshot = ParamReader(weights, type.params).prepare(type); });
  if (result) result = cache.write(snapshot.get());
  // Maps the new file, so that this process shares its pages too, unless another process has replaced the
  // file already.
  return result ? files::attempt(cache_path, map) : result;
}

}  // namespace

Result load_snapshot(const std::filesystem::path& path, const SnapshotType& type,
                     std::initializer_list<Members> state, const LoadOptions& options,
                     std::shared_ptr<const void>& snapshot) {
  std::optional<files::WeightsFile> weights;
  std::shared_ptr<const std::byte> bytes;
  Result result = files::attempt(path, [&] {
    std::vector<Members> parts{{type.params}};
    parts.insert(parts.end(), state.begin(), state.end());
    weights.emplace(path, options.subset ? Contents::some_weights : Contents::weights, parts);
    weights->read_members();
    if (options.cache.empty()) bytes = ParamReader(*weights, type.params).prepare(type);
  });
  if (!result || !weights) return result;
  if (!bytes) result = load_through_cache(path, type, *weights, options.cache, bytes);
  if (!result) return result;
  weights->write_members();
  snapshot = std::move(bytes);
  return {};
}

}  // namespace ingot::detail
