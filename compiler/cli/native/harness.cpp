#include "compiler/cli/native/harness.hpp"

#include <sys/time.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace ingot::harness {
namespace {

constexpr std::align_val_t alignment{64};

struct Record {
  std::string name;
  Bytes bytes;
};

void write_sized(const void* data, std::uint64_t size) {
  std::fwrite(&size, sizeof size, 1, stdout);
  if (size > 0) std::fwrite(data, 1, size, stdout);
}

void write_record(std::string_view name, const void* data, std::size_t size) {
  write_sized(name.data(), name.size());
  write_sized(data, size);
}

// While it lives, a timer interrupts the main thread and counts the site that it is in. Signals do not queue,
// so time in which another process has the CPU counts once at most.
class Sampler {
 public:
  explicit Sampler(std::span<std::atomic<long>> counts) {
    counts_ = counts.data();
    std::signal(SIGALRM, [](int /*signal*/) { ++counts_.load()[InSite::current()]; });
    set_period(period_us);
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    set_period(0);
    std::signal(SIGALRM, SIG_IGN);
  }

 private:
  static constexpr int period_us = 101;

  static void set_period(int microseconds) {
    const itimerval timer{{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }

  static inline std::atomic<std::atomic<long>*> counts_;
};

// The step is in another translation unit, so the compiler cannot hoist or drop any of its calls.
class Timer {
 public:
  Timer(Status (*step)(void*), void* context) : step_(step), context_(context) {}

  // Reading the clock takes tens of nanoseconds, so short steps are timed in groups. A group would hide one
  // slow step, so they are then timed one by one as well.
  Status measure(double seconds) {
    constexpr double shortest_group = 20e-6;
    const std::vector<double> warm_up = sample(1, seconds / 10, 2);
    const double fastest = std::max(*std::min_element(warm_up.begin(), warm_up.end()), 1e-8);
    group_ = 1 + static_cast<int>(shortest_group / fastest);
    const std::vector<double> groups = sample(group_, group_ == 1 ? seconds : seconds / 2, 5);
    const std::vector<double> singles = group_ == 1 ? groups : sample(1, seconds / 2, 5);
    if (status_) write_record(group_times, groups.data(), groups.size() * sizeof(double));
    if (status_) write_record(single_times, singles.data(), singles.size() * sizeof(double));
    return status_;
  }

  // After `measure`, since the interruptions slow the step down.
  Status profile(double seconds, std::size_t sites) {
    std::vector<std::atomic<long>> counts(sites);
    {
      const Sampler sampler(counts);
      sample(group_, seconds, 1);
    }
    const std::vector<double> samples(counts.begin(), counts.end());
    if (status_) write_record(site_samples, samples.data(), samples.size() * sizeof(double));
    return status_;
  }

 private:
  std::vector<double> sample(int group, double seconds, std::size_t fewest) {
    using Clock = std::chrono::steady_clock;
    constexpr std::size_t most = 1'000'000;
    std::vector<double> times;
    times.reserve(most);
    for (double total = 0; times.size() < fewest || (status_ && total < seconds && times.size() < most);) {
      const auto start = Clock::now();
      for (int i = 0; i < group && status_; ++i) status_ = step_(context_);
      const std::chrono::duration<double> elapsed = Clock::now() - start;
      total += elapsed.count();
      times.push_back(elapsed.count() / group);
    }
    return times;
  }

  Status (*step_)(void*);
  void* context_;
  Status status_;
  int group_ = 1;
};

// Each tensor is an allocation of its own, so that a sanitizer sees an access past its end.
class StandardStreams final : public Session {
 public:
  StandardStreams(double seconds, std::size_t sites) : seconds_(seconds), sites_(sites) {
    for (Bytes name, bytes; read_sized(name) && read_sized(bytes);) {
      arguments_.push_back({{reinterpret_cast<char*>(name.data), name.size}, bytes});
    }
  }
  StandardStreams(const StandardStreams&) = delete;
  StandardStreams& operator=(const StandardStreams&) = delete;
  ~StandardStreams() {
    for (void* block : blocks_) operator delete(block, alignment);
  }

  Bytes allocate(std::size_t size) override {
    blocks_.push_back(operator new(size, alignment));
    return {static_cast<std::byte*>(std::memset(blocks_.back(), 0xFF, size)), size};
  }

  Bytes argument(std::string_view name) override {
    for (const Record& record : arguments_) {
      if (record.name == name) return record.bytes;
    }
    return {};
  }

  Bytes result(std::string_view name, std::size_t size) override {
    results_.push_back({std::string(name), allocate(size)});
    return results_.back().bytes;
  }

  void load(void* object, std::span<const TensorInfo> members) override {
    for (const TensorInfo& member : members) {
      const Bytes given = argument(member.name);
      std::copy_n(given.data, given.size, static_cast<std::byte*>(object) + member.offset);
    }
  }

  void results(std::string_view prefix, void* object, std::span<const TensorInfo> members) override {
    for (const TensorInfo& member : members) {
      results_.push_back({std::string(prefix).append(member.name),
                          {static_cast<std::byte*>(object) + member.offset, member.bytes()}});
    }
  }

 private:
  Status run_erased(Status (*step)(void*), void* context) override {
    if (seconds_ > 0) {
      Timer timer(step, context);
      const Status status = timer.measure(seconds_);
      return status && sites_ > 0 ? timer.profile(seconds_, sites_) : status;
    }
    if (const Status status = step(context); !status) return status;
    for (const Record& record : results_) write_record(record.name, record.bytes.data, record.bytes.size);
    return {};
  }

  bool read_sized(Bytes& bytes) {
    std::uint64_t size = 0;
    if (std::fread(&size, sizeof size, 1, stdin) != 1) return false;
    bytes = allocate(size);
    return std::fread(bytes.data, 1, size, stdin) == size;
  }

  double seconds_;
  std::size_t sites_;
  std::vector<void*> blocks_;
  std::vector<Record> arguments_;
  std::vector<Record> results_;
};

Status serve(char** words) {
  try {
    StandardStreams session(std::strtod(words[4], nullptr), std::strtoul(words[5], nullptr, 10));
    session.batch = std::strtol(words[1], nullptr, 10);
    session.threads = static_cast<int>(std::strtol(words[2], nullptr, 10));
    session.seed = std::strtoull(words[3], nullptr, 10);
    return drive(session);
  } catch (const std::bad_alloc&) {
    return Status::failure("there is not enough memory to run the graph");
  }
}

}  // namespace
}  // namespace ingot::harness

int main(int count, char** words) {
  if (count != 6) return EXIT_FAILURE;
  if (const ingot::Status status = ingot::harness::serve(words); !status) {
    std::fputs(status.message(), stdout);
    return ingot::harness::call_failed;
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
