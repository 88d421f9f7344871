// From a file of weights to inference in one call, with no Params in memory.
#pragma once

#include <memory>

#include "ingot/snapshot.hpp"
#include "ingot/weights.hpp"

namespace ingot {

struct LoadOptions {
  // If any: a file that keeps the snapshot, so that the next start only maps it. It is written when it is
  // missing, or was made for other weights or other code.
  std::filesystem::path cache{};
  // As for `load_subset`: the file may hold other tensors too.
  bool subset = false;
};

namespace detail {

// A generated Prepared, without its type.
struct SnapshotType {
  std::span<const TensorInfo> params;
  std::size_t bytes;
  Status (*describe)(SnapshotFormat& format);
  Status (*fill)(const ParamSource& source, void* zeros);
};

Result load_snapshot(const std::filesystem::path& path, const SnapshotType& type,
                     std::initializer_list<Members> state, const LoadOptions& options,
                     std::shared_ptr<const void>& snapshot);

// These templates are `static`, as two plug-ins whose graphs have one name would otherwise share them.
template <class Prepared>
static Result load_prepared(const std::filesystem::path& path, std::shared_ptr<const Prepared>& prepared,
                            std::initializer_list<Members> state, const LoadOptions& options) {
  static_assert(std::is_trivially_copyable_v<Prepared>);
  static constexpr auto params = Prepared::Source::tensors();
  const SnapshotType type{
      params, sizeof(Prepared),
      [](SnapshotFormat& format) { return describe_snapshot(static_cast<const Prepared*>(nullptr), format); },
      [](const ParamSource& source, void* zeros) {
        return prepare_from(source, *static_cast<Prepared*>(zeros));
      }};
  std::shared_ptr<const void> snapshot;
  Result loaded = load_snapshot(path, type, state, options, snapshot);
  if (loaded) prepared = std::static_pointer_cast<const Prepared>(snapshot);
  return loaded;
}

}  // namespace detail

// Does what `load` and then `prepare` would, but reads one parameter at a time. A failure changes nothing.
template <class Prepared>
static Result load_prepared(const std::filesystem::path& path, std::shared_ptr<const Prepared>& prepared,
                            const LoadOptions& options = {}) {
  static_assert(detail::has_needed_state<typename Prepared::Source>,
                "this net keeps running statistics in its State, and infers wrongly without them: "
                "call ingot::load_prepared(path, prepared, state)");
  return detail::load_prepared(path, prepared, {}, options);
}

template <class Prepared, TensorStruct State>
static Result load_prepared(const std::filesystem::path& path, std::shared_ptr<const Prepared>& prepared,
                            State& state, const LoadOptions& options = {}) {
  static_assert(detail::has_needed_state<typename Prepared::Source, State>, "that is not this net's State");
  return detail::load_prepared(path, prepared, {members_of(state)}, options);
}

}  // namespace ingot
