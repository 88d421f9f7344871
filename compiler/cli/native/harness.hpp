// The program that `run` and `bench` build around a graph, which it knows only by its descriptor. It is text
// inside `ingot`, and is compiled on the user's machine.
//
//   program MODE THREADS SEED SECONDS SITES
//
// Standard input and output are each a run of records: a name and then bytes, each after its 64-bit length.
// With SECONDS above 0, the program times its step and gives the times instead of its results.
// With SITES above 0 too, it then samples which of that many sites the step is in.
#pragma once

#include <atomic>
#include <string_view>

namespace ingot::harness {

// The exit status after a generated call has failed. Standard output then holds its message.
inline constexpr int call_failed = 3;

// The records that the program reads: the values of all dims, and then tensors, whose names have one of two
// prefixes. The record of a wanted output is empty.
inline constexpr std::string_view all_dims = "dims", given = "given:", wanted = "wanted:";
// The last record of each call. The records of a later call replace its dims and some inputs.
inline constexpr std::string_view end_of_call = "call";
// The prefixes of the results that the program writes.
inline constexpr std::string_view output = "output:", param_grad = "grad:", input_grad = "input grad:",
                                  state = "state:";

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

}  // namespace ingot::harness
