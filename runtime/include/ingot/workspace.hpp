// The scratch memory of an entry's calls, and what passes from `forward` to `backward`.
#pragma once

#include <cstdint>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "ingot/dims.hpp"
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

// The same for a graph with dims.
template <class Dims>
struct SizedWorkspaceOptions {
  Threads threads{};
  Index batch = 0;
  Serves serves = Serves::all;
  bool caller_flushes_denormals = false;
  Dims dims{};  // the largest; those that are unset stand for the graph's
};

// What generated code sees of any entry's workspace.
struct WorkspaceState {
  std::byte* memory = nullptr;  // null where there was too little
  Threads threads{};
  Index batch = 0;
  Serves serves = Serves::all;
  bool caller_flushes_denormals = false;
  Index forward_batch = 0;  // of the `forward` that is waiting for its `backward`, if any
  std::uint64_t forward_seed = 0;
  std::array<Index, max_ranges> most_dims{};
  std::array<Index, max_ranges> forward_dims{};
};

namespace detail {

template <class Needs>
concept HasDims = requires {
  Needs::max_dims;
};

template <class Needs>
struct OptionsOf : std::type_identity<WorkspaceOptions> {};
template <HasDims Needs>
struct OptionsOf<Needs>
    : std::type_identity<SizedWorkspaceOptions<std::remove_const_t<decltype(Needs::max_dims)>>> {};

}  // namespace detail

// `Needs` is a generated struct with the entry's max_batch and a WorkspaceNeeds for each of its functions.
// With dims, it also has their bounds, and each of those needs is a function of them.
template <class Needs>
class Workspace {
 public:
  using Options = typename detail::OptionsOf<Needs>::type;

  // Enough for any alignment of the memory.
  static constexpr std::size_t bytes(Options options = {}) {
    options = completed(options);
    Index most = 0;
    const auto include = [&](Serves function, const auto& needs) {
      const Index own = includes(options.serves, function)
                            ? needs_for(needs, options).bytes(options.threads.count, options.batch)
                            : 0;
      most = own > most ? own : most;
    };
    include(Serves::infer, Needs::infer);
    include(Serves::forward_and_backward, Needs::forward_and_backward);
    include(Serves::forward_backward, Needs::forward_backward);
    return static_cast<std::size_t>(most + WorkspaceNeeds::alignment);
  }

  // These allocate, once. If that fails, so does every call.
  Workspace() : Workspace(Options{}) {}
  explicit Workspace(Threads threads) : Workspace(Options{threads}) {}
  explicit Workspace(Options options)
      : owned_{new (std::nothrow) std::byte[bytes(options)],
               [](const std::byte* memory) { delete[] memory; }} {
    if (owned_.memory != nullptr) wrap({owned_.memory, bytes(options)}, options);
  }

  // Wraps at least bytes(options) of the caller's memory.
  explicit Workspace(std::span<std::byte> memory, Options options = {}) { wrap(memory, options); }

  Workspace(Workspace&& other) noexcept
      : state_(std::exchange(other.state_, {})), owned_(std::exchange(other.owned_, {})) {}
  Workspace& operator=(Workspace&& other) noexcept {
    std::swap(state_, other.state_);
    std::swap(owned_, other.owned_);
    return *this;
  }
  ~Workspace() {
    if (owned_.release != nullptr) owned_.release(owned_.memory);
  }

  // For generated code.
  WorkspaceState& state() { return state_; }

 private:
  static constexpr Options completed(Options options) {
    if (options.batch <= 0 || options.batch > Needs::max_batch) options.batch = Needs::max_batch;
    if (options.threads.count < 1) options.threads.count = 1;
    if constexpr (detail::HasDims<Needs>) {
      const auto least = detail::values_of(Needs::min_dims);
      auto most = detail::values_of(Needs::max_dims);
      most[0] = options.batch;
      for (std::size_t dim = 0; const Index given : detail::values_of(options.dims)) {
        if (given != unset && given < most[dim]) most[dim] = given < least[dim] ? least[dim] : given;
        ++dim;
      }
      options.dims = __builtin_bit_cast(decltype(options.dims), most);
      options.batch = most[0];
    }
    return options;
  }

  static constexpr WorkspaceNeeds needs_for(const auto& needs, [[maybe_unused]] const Options& options) {
    if constexpr (detail::HasDims<Needs>) {
      return needs(options.dims);
    } else {
      return needs;
    }
  }

  void wrap(std::span<std::byte> memory, Options options) {
    if (memory.size() < bytes(options)) return;
    const std::size_t skipped =
        (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % WorkspaceNeeds::alignment;
    options = completed(options);
    state_ = {memory.data() + skipped, options.threads, options.batch, options.serves,
              options.caller_flushes_denormals};
    if constexpr (detail::HasDims<Needs>) {
      for (std::size_t dim = 0; const Index most : detail::values_of(options.dims))
        state_.most_dims[dim++] = most;
    }
  }

  // Only the constructor that allocates names `delete`, so a program that wraps its own memory links no heap.
  struct Owned {
    std::byte* memory = nullptr;
    void (*release)(const std::byte* memory) = nullptr;
  };

  WorkspaceState state_;
  Owned owned_;
};

}  // namespace ingot
