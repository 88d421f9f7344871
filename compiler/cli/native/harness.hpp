// The fixed half of the programs that `run` and `bench` build. It is text inside `ingot`, and is compiled on
// the user's machine.
//
//   program BATCH THREADS SEED SECONDS SITES
//
// Standard input and output are each a run of records: a name and then bytes, each after its 64-bit length.
// With SECONDS above 0, the program times its step and gives the times instead of its results.
// With SITES above 0 too, it then samples which of that many sites the step is in.
#pragma once

#include <atomic>
#include <new>
#include <span>

#include "ingot/status.hpp"
#include "ingot/tensor_info.hpp"

namespace ingot::harness {

// The exit status after a generated call has failed. Standard output then holds its message.
inline constexpr int call_failed = 3;

// Records of doubles, in seconds for one step: the means of groups of steps, and steps timed one by one.
inline constexpr std::string_view group_times = "groups";
inline constexpr std::string_view single_times = "singles";
// A record of doubles: for each site, how many samples found the calling thread in it.
inline constexpr std::string_view site_samples = "samples";

// Marks its scope as a site. That costs two stores, where reading a clock would dwarf a small kernel.
class InSite {
 public:
  static constexpr int none = 0;

  explicit InSite(int site) { enter(site); }
  InSite(const InSite&) = delete;
  InSite& operator=(const InSite&) = delete;
  ~InSite() { enter(none); }

  static int current() { return current_.load(std::memory_order_relaxed); }

 private:
  static void enter(int site) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    current_.store(site, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  static constinit inline thread_local std::atomic<int> current_ = none;
};

// Becomes whichever span it initialises.
struct Bytes {
  std::byte* data = nullptr;
  std::size_t size = 0;

  template <class Span, class T = typename Span::element_type>
  operator Span() const {
    return {reinterpret_cast<T*>(data), size / sizeof(T)};
  }
};

class Session {
 public:
  Index batch = 1;
  int threads = 1;
  std::uint64_t seed = 0;

  // It lasts as long as the session. All its bits are set, so a float that is read too early is NaN.
  virtual Bytes allocate(std::size_t size) = 0;
  // Empty if it was not given.
  virtual Bytes argument(std::string_view name) = 0;
  // The record without a name holds the dims, and then the sizes of the results.
  Index number(std::size_t position) { return std::span<const Index>(argument(""))[position]; }
  // Memory that becomes the record `name`.
  virtual Bytes result(std::string_view name, std::size_t size) = 0;
  // Copies the arguments that were given into the members of a generated struct.
  virtual void load(void* object, std::span<const TensorInfo> members) = 0;
  // Makes each member the record `prefix` + its name.
  virtual void results(std::string_view prefix, void* object, std::span<const TensorInfo> members) = 0;

  template <class Step>
  Status run(Step step) {
    return run_erased([](void* context) { return (*static_cast<Step*>(context))(); }, &step);
  }

 protected:
  ~Session() = default;
  virtual Status run_erased(Status (*step)(void*), void* context) = 0;
};

// The generated half.
Status drive(Session& session);

}  // namespace ingot::harness
