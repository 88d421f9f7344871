// The scratch memory of an entry's calls, and what passes from `forward` to `backward`.
#pragma once

#include <cstdint>
#include <new>
#include <span>
#include <utility>

#include "ingot/threads.hpp"
#include "ingot/workspace_needs.hpp"

namespace ingot {

// The functions that a workspace is made for. Join them with |.
enum class Serves : std::uint8_t { infer = 1, forward_and_backward = 2, forward_backward = 4, all = 7 };

constexpr Serves operator|(Serves a, Serves b) {
  return static_cast<Serves>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

constexpr bool includes(Serves set, Serves function) { return (set | function) == set; }

struct WorkspaceOptions {
  Threads threads{};
  Index batch = 0;  // the largest; 0 stands for the graph's max_batch
  Serves serves = Serves::all;
  bool caller_flushes_denormals = false;  // a promise, which spares each call from setting that mode
};

// What generated code sees of any entry's workspace.
struct WorkspaceState {
  std::byte* memory = nullptr;  // null where there was too little
  WorkspaceOptions options{};
  Index forward_batch = 0;  // of the `forward` that is waiting for its `backward`, if any
  std::uint64_t forward_seed = 0;
};

// `Needs` is a generated struct with the entry's max_batch and a WorkspaceNeeds for each of its functions.
template <class Needs>
class Workspace {
 public:
  // Enough for any alignment of the memory.
  static constexpr std::size_t bytes(WorkspaceOptions options = {}) {
    options = completed(options);
    Index most = 0;
    for (const auto& [function, needs] : {std::pair{Serves::infer, Needs::infer},
                                          {Serves::forward_and_backward, Needs::forward_and_backward},
                                          {Serves::forward_backward, Needs::forward_backward}}) {
      const Index own =
          includes(options.serves, function) ? needs.bytes(options.threads.count, options.batch) : 0;
      most = own > most ? own : most;
    }
    return static_cast<std::size_t>(most + WorkspaceNeeds::alignment);
  }

  // These allocate, once. If that fails, so does every call.
  Workspace() : Workspace(WorkspaceOptions{}) {}
  explicit Workspace(Threads threads) : Workspace(WorkspaceOptions{threads}) {}
  explicit Workspace(WorkspaceOptions options) : owned_(new (std::nothrow) std::byte[bytes(options)]) {
    if (owned_ != nullptr) wrap({owned_, bytes(options)}, options);
  }

  // Wraps at least bytes(options) of the caller's memory.
  explicit Workspace(std::span<std::byte> memory, WorkspaceOptions options = {}) { wrap(memory, options); }

  Workspace(Workspace&& other) noexcept
      : state_(std::exchange(other.state_, {})), owned_(std::exchange(other.owned_, nullptr)) {}
  Workspace& operator=(Workspace&& other) noexcept {
    std::swap(state_, other.state_);
    std::swap(owned_, other.owned_);
    return *this;
  }
  ~Workspace() { delete[] owned_; }

  // For generated code.
  WorkspaceState& state() { return state_; }

 private:
  static constexpr WorkspaceOptions completed(WorkspaceOptions options) {
    if (options.batch <= 0 || options.batch > Needs::max_batch) options.batch = Needs::max_batch;
    if (options.threads.count < 1) options.threads.count = 1;
    return options;
  }

  void wrap(std::span<std::byte> memory, WorkspaceOptions options) {
    if (memory.size() < bytes(options)) return;
    const std::size_t skipped =
        (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % WorkspaceNeeds::alignment;
    state_ = {memory.data() + skipped, completed(options)};
  }

  WorkspaceState state_;
  std::byte* owned_ = nullptr;
};

}  // namespace ingot
