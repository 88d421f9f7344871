#include "compiler/cli/native/harness.hpp"

#include <sys/mman.h>
#include <sys/time.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/model.h"
#include "ingot/scalar.hpp"

namespace ingot::harness {
namespace {

constexpr std::align_val_t alignment{64};

using Bytes = std::span<std::byte>;

// Thrown when a generated call fails.
struct Failure {
  const char* message;
};

void require(ingot_status status) {
  if (status.code != INGOT_OK) throw Failure{status.message};
}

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

// Each tensor is an allocation of its own, so that a sanitizer sees an access past its end.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    for (void* block : blocks_) operator delete(block, alignment);
  }

  // All bits of new memory are set, so a float that is read too early is NaN.
  Bytes allocate(std::size_t size, [[maybe_unused]] bool in_large_pages = false) {
    blocks_.push_back(operator new(size, alignment));
#ifdef MADV_HUGEPAGE
    constexpr std::size_t page = 4096;
    void* start = blocks_.back();
    std::size_t rest = size;
    if (in_large_pages && std::align(page, page, start, rest) != nullptr) madvise(start, rest, MADV_HUGEPAGE);
#endif
    return {static_cast<std::byte*>(std::memset(blocks_.back(), 0xFF, size)), size};
  }

 private:
  std::vector<void*> blocks_;
};

std::span<const ingot_tensor> all(ingot_tensors tensors) { return {tensors.items, tensors.count}; }

std::string name_of(std::string_view prefix, const ingot_tensor& tensor) {
  return std::string(prefix).append(tensor.name, tensor.name_length);
}

std::size_t element_bytes(const ingot_tensor& tensor) { return size_of(static_cast<DType>(tensor.dtype)); }

// Without dims, this counts the tensor at its largest shape.
std::size_t elements_of(const ingot_tensor& tensor, const std::ptrdiff_t* dims = nullptr) {
  std::ptrdiff_t shape[INGOT_MAX_RANK];
  std::copy_n(tensor.largest_shape, tensor.rank, shape);
  if (dims != nullptr && tensor.shape_at != nullptr) tensor.shape_at(dims, shape);
  std::size_t count = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) count *= static_cast<std::size_t>(shape[axis]);
  return count;
}

// An input's accumulators, as a search uses them: each move adds one feature to a position, and removes one.
// Both features come from that row's slots, in turn.
class Moves {
 public:
  Moves(const ingot_accumulator& type, const ingot_tensor& input, ingot_input_span slots,
        const void* prepared, Memory& memory)
      : type_(type), prepared_(prepared), slots_(input.largest_shape[input.rank - 1]) {
    const auto read = [&]<class T>(T /*element*/) {
      features_.assign(static_cast<const T*>(slots.data), static_cast<const T*>(slots.data) + slots.size);
    };
    input.dtype == INGOT_I64   ? read(std::int64_t{})
    : input.dtype == INGOT_I32 ? read(std::int32_t{})
    : input.dtype == INGOT_I16 ? read(std::int16_t{})
    : input.dtype == INGOT_I8  ? read(std::int8_t{})
                               : read(std::uint8_t{});
    rows_ = slots.size / slots_;
    parents_ = memory.allocate(rows_ * type.bytes).data();
    children_ = memory.allocate(rows_ * type.bytes).data();
    for (std::size_t row = 0; row < rows_; ++row)
      require(type.refresh(prepared, &features_[row * slots_], slots_, parents_ + row * type.bytes));
  }

  [[nodiscard]] ingot_input_span results() const { return {children_, rows_}; }

  void play() {
    const std::size_t removed = std::exchange(turn_, turn_ + 1 == slots_ ? 0 : turn_ + 1);
    for (std::size_t row = 0; row < rows_; ++row) {
      require(type_.update(prepared_, parents_ + row * type_.bytes, &features_[row * slots_ + turn_], 1,
                           &features_[row * slots_ + removed], 1, children_ + row * type_.bytes));
    }
  }

 private:
  ingot_accumulator type_;
  const void* prepared_;
  std::size_t slots_, rows_ = 0, turn_ = 0;
  std::vector<std::int32_t> features_;
  std::byte *parents_ = nullptr, *children_ = nullptr;
};

// One call of the model's only entry, on the records of standard input.
class Step {
 public:
  Step(std::string_view mode, int threads, std::uint64_t seed) {
    read_call();
    call_.seed = seed;
    load_weights();
    list_spans();
    ingot_workspace_options options{};
    options.threads = threads;
    const bool infers = mode == "infer" || mode == "incremental";
    options.serves = infers            ? INGOT_SERVES_INFER
                     : mode == "fused" ? INGOT_SERVES_FORWARD_BACKWARD
                                       : INGOT_SERVES_FORWARD_AND_BACKWARD;
    std::vector<std::ptrdiff_t> largest = given_dims_;
    // The state of a stream grows from call to call.
    for (std::size_t i = 0; entry_.streamed_dim >= 0 && i < model_.dim_count; ++i) {
      if (model_.dims[i].offset_in_state >= 0) largest[i] = model_.dims[i].max;
    }
    const Bytes scratch = memory_.allocate(entry_.workspace_bytes(&options, largest.data()));
    call_.workspace = entry_.make_workspace(scratch.data(), scratch.size(), &options, largest.data());
    first_ = mode == "infer" ? entry_.infer : mode == "fused" ? entry_.forward_backward : entry_.forward;
    second_ = mode == "train" ? entry_.backward : nullptr;
    infers ? prepare() : list_gradients();
    if (mode == "incremental") start_accumulators();
  }

  // State that grows goes back to its first length, so that each timed step does the same work.
  void operator()() {
    for (const auto& [place, size] : dims_in_state_) *place = size;
    if (call_.grads != nullptr) require(entry_.zero_touched_grads(call_.grads));
    for (Moves& moves : moves_) moves.play();
    require(first_(&call_));
    if (second_ != nullptr) require(second_(&call_));
  }

  // Writes the results whose names start with `prefix`.
  void write_results(std::string_view prefix = "") const {
    for (const auto& [name, bytes] : results_) {
      if (name.starts_with(prefix)) write_record(name, bytes.data(), bytes.size());
    }
  }

  // Returns false after the last call.
  bool go_to_next_call() {
    if (!read_call()) return false;
    write_results(output);
    dims_in_state_.clear();
    list_spans();
    return true;
  }

 private:
  bool read_call() {
    Bytes name, bytes;
    while (read_sized(name) && read_sized(bytes)) {
      const std::string text(reinterpret_cast<char*>(name.data()), name.size());
      records_[text] = bytes;
      if (text != end_of_call) continue;
      const auto* dims = reinterpret_cast<const std::int64_t*>(records_[std::string(all_dims)].data());
      given_dims_ = dims_ = {dims, dims + model_.dim_count};
      std::replace(given_dims_.begin(), given_dims_.end(), std::ptrdiff_t{0}, std::ptrdiff_t{INGOT_ZERO_DIM});
      call_.dims = given_dims_.data();
      return true;
    }
    return false;
  }

  bool read_sized(Bytes& bytes) {
    std::uint64_t size = 0;
    if (std::fread(&size, sizeof size, 1, stdin) != 1) return false;
    bytes = memory_.allocate(size);
    return std::fread(bytes.data(), 1, size, stdin) == size;
  }

  void load(ingot_tensors tensors, Bytes object) {
    for (const ingot_tensor& tensor : all(tensors)) {
      const Bytes bytes = records_[name_of(given, tensor)];
      std::copy_n(bytes.data(), bytes.size(), object.data() + tensor.offset);
    }
  }

  void give(std::string_view prefix, ingot_tensors tensors, Bytes object) {
    for (const ingot_tensor& tensor : all(tensors))
      results_[name_of(prefix, tensor)] =
          object.subspan(tensor.offset, elements_of(tensor) * element_bytes(tensor));
  }

  ingot_output_span result(std::string_view prefix, const ingot_tensor& tensor) {
    const std::size_t size = elements_of(tensor, dims_.data());
    return {(results_[name_of(prefix, tensor)] = memory_.allocate(size * element_bytes(tensor))).data(),
            size};
  }

  void load_weights() {
    const Bytes params = memory_.allocate(model_.params_bytes);
    require(model_.init_params(params.data(), call_.seed));
    load(model_.params, params);
    call_.params = params.data();
    if (model_.reset_state == nullptr) return;
    const Bytes kept = memory_.allocate(model_.state_bytes);
    require(model_.reset_state(kept.data()));
    load(model_.state, kept);
    give(state, model_.state, kept);
    call_.state = kept.data();
    for (std::size_t i = 0; i < model_.dim_count; ++i) {
      const std::ptrdiff_t offset = model_.dims[i].offset_in_state;
      if (offset >= 0)
        dims_in_state_.emplace_back(reinterpret_cast<std::ptrdiff_t*>(kept.data() + offset), dims_[i]);
    }
  }

  void list_spans() {
    inputs_.clear();
    outputs_.clear();
    for (const ingot_tensor& input : all(entry_.inputs)) {
      const Bytes bytes = records_[name_of(given, input)];
      inputs_.push_back({bytes.data(), bytes.size() / element_bytes(input)});
    }
    for (const ingot_tensor& tensor : all(entry_.outputs))
      outputs_.push_back(records_.contains(name_of(wanted, tensor)) ? result(output, tensor)
                                                                    : ingot_output_span{});
    call_.inputs = inputs_.data();
    call_.outputs = outputs_.data();
  }

  void prepare() {
    void* const prepared = memory_.allocate(model_.prepared_bytes, true).data();  // as load_prepared has it
    require(model_.prepare(call_.params, prepared));
    call_.prepared = prepared;
  }

  void start_accumulators() {
    for (const ingot_accumulator& type : std::span(entry_.accumulators, entry_.accumulator_count)) {
      moves_.emplace_back(type, entry_.inputs.items[type.input], inputs_[type.input], call_.prepared,
                          memory_);
      accumulators_.push_back(moves_.back().results());
    }
    call_.accumulators = accumulators_.data();
    first_ = entry_.infer_from_accumulators;
  }

  void list_gradients() {
    const Bytes grads = memory_.allocate(model_.grads_bytes);
    std::memset(grads.data(), 0, grads.size());
    give(param_grad, model_.grads, grads);
    call_.grads = grads.data();
    for (const ingot_tensor& input : all(entry_.input_grads))
      input_grads_.push_back(result(input_grad, input));
    call_.input_grads = input_grads_.data();
  }

  const ingot_model& model_ = *ingot_get_model();
  const ingot_entry& entry_ = model_.entries[0];
  Memory memory_;
  std::map<std::string, Bytes> records_, results_;
  std::vector<std::ptrdiff_t> dims_, given_dims_;
  std::vector<std::pair<std::ptrdiff_t*, std::ptrdiff_t>> dims_in_state_;
  std::vector<Moves> moves_;
  std::vector<ingot_input_span> inputs_, accumulators_;
  std::vector<ingot_output_span> outputs_, input_grads_;
  ingot_call call_{};
  ingot_status (*first_)(const ingot_call*) = nullptr;
  ingot_status (*second_)(const ingot_call*) = nullptr;
};

// The graph is in another translation unit, so the compiler cannot hoist or drop any of its calls.
class Timer {
 public:
  explicit Timer(Step& step) : step_(step) {}

  // Reading the clock takes tens of nanoseconds, so short steps are timed in groups. A group would hide one
  // slow step, so they are then timed one by one as well.
  void measure(double seconds) {
    constexpr double shortest_group = 20e-6;
    const std::vector<double> warm_up = sample(1, seconds / 10, 2);
    const double fastest = std::max(*std::min_element(warm_up.begin(), warm_up.end()), 1e-8);
    group_ = 1 + static_cast<int>(shortest_group / fastest);
    const std::vector<double> groups = sample(group_, group_ == 1 ? seconds : seconds / 2, 5);
    results_ = {{group_times, groups}, {single_times, group_ == 1 ? groups : sample(1, seconds / 2, 5)}};
  }

  // After `measure`, since the interruptions slow the step down.
  void profile(double seconds, std::size_t sites) {
    std::vector<std::atomic<long>> counts(sites);
    {
      const Sampler sampler(counts);
      sample(group_, seconds, 1);
    }
    results_[site_samples] = {counts.begin(), counts.end()};
  }

  void write_results() const {
    for (const auto& [name, numbers] : results_)
      write_record(name, numbers.data(), numbers.size() * sizeof(double));
  }

 private:
  std::vector<double> sample(int group, double seconds, std::size_t fewest) {
    using Clock = std::chrono::steady_clock;
    constexpr std::size_t most = 1'000'000;
    std::vector<double> times;
    times.reserve(most);
    for (double total = 0; times.size() < fewest || (total < seconds && times.size() < most);) {
      const auto start = Clock::now();
      for (int i = 0; i < group; ++i) step_();
      const std::chrono::duration<double> elapsed = Clock::now() - start;
      total += elapsed.count();
      times.push_back(elapsed.count() / group);
    }
    return times;
  }

  Step& step_;
  int group_ = 1;
  std::map<std::string_view, std::vector<double>> results_;
};

void serve(char** words) {
  Step step(words[1], static_cast<int>(std::strtol(words[2], nullptr, 10)),
            std::strtoull(words[3], nullptr, 10));
  const double seconds = std::strtod(words[4], nullptr);
  if (seconds == 0) {
    do {
      step();
    } while (step.go_to_next_call());
    return step.write_results();
  }
  Timer timer(step);
  timer.measure(seconds);
  if (const std::size_t sites = std::strtoul(words[5], nullptr, 10); sites > 0) timer.profile(seconds, sites);
  timer.write_results();
}

// Null after a success.
const char* failure_of_serving(char** words) {
  try {
    serve(words);
    return nullptr;
  } catch (const Failure& failure) {
    return failure.message;
  } catch (const std::bad_alloc&) {
    return "there is not enough memory to run the graph";
  }
}

}  // namespace
}  // namespace ingot::harness

int main(int count, char** words) {
  if (count != 6) return EXIT_FAILURE;
  if (const char* message = ingot::harness::failure_of_serving(words)) {
    std::fputs(message, stdout);
    return ingot::harness::call_failed;
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
