// The contract of the generated calls: what they check, and what they leave alone.
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <thread>

#include "classifier.hpp"
#include "sized.hpp"
#include "stream.hpp"
#include "tests/generated/says.hpp"
#include "tests/support/catch.hpp"

// Every allocation is counted, also those of the C library and of OpenMP. Sanitizers bring their own.
#if defined(__GLIBC__) && !defined(INGOT_SANITIZED)
#define INGOT_COUNTS_ALLOCATIONS
static std::atomic<int> allocations;
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* memalign(std::size_t to, std::size_t size) noexcept { return ++allocations, __libc_memalign(to, size); }
void* aligned_alloc(std::size_t to, std::size_t size) noexcept { return memalign(to, size); }
}
#endif

namespace {

namespace net = classifier;
using ingot::Serves;
using ingot::Threads;
using Floats = std::vector<float>;

template <class T>
std::vector<char> bytes_of(const T& object) {
  const auto* first = reinterpret_cast<const char*>(&object);
  return {first, first + sizeof object};
}

template <class Range>
void check_close(const Range& actual, const Range& expected, float factor = 1) {
  REQUIRE(actual.size() == expected.size());
  float worst = 0;
  float largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const float gap = std::abs(actual[i] - factor * expected[i]);
    worst = gap <= worst || std::isnan(worst) ? worst : gap;
    largest = std::max(largest, std::abs(expected[i]));
  }
  CHECK(largest > 0);
  CHECK(worst <= 1e-5F * largest);
}

struct Classifier {
  static constexpr std::size_t rows = 301;
  static constexpr float unwritten = -7;

  Classifier() {
    net::init(params, 1);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));
    for (std::size_t i = 0; i < rows; ++i) label[i] = static_cast<int>(i % 5);
  }

  ingot::Status separately(net::Workspace& on) {
    const ingot::Status status = net::forward(params, in, out, on);
    return status ? net::backward(params, in, grads, {x_grad}, on) : status;
  }
  ingot::Status fused(net::Workspace& on) {
    return net::forward_backward(params, in, out, grads, {x_grad}, on);
  }

  bool everything() {
    net::zero_grads(grads);
    return separately(workspace) && fused(workspace) && net::prepare(params, prepared) &&
           net::infer(prepared, in, out, workspace);
  }

  void check_nothing_written() const {
    CHECK(logits == Floats(logits.size(), unwritten));
    CHECK(loss == Floats{unwritten});
    CHECK(bytes_of(grads.logits_bias) == bytes_of(net::Grads{}.logits_bias));
  }

  net::Params params;
  net::Grads grads;
  net::Prepared prepared;
  net::Workspace workspace;
  Floats x = Floats(rows * 64);
  Floats x_grad = Floats(x.size(), unwritten);
  std::vector<std::int32_t> label = std::vector<std::int32_t>(rows);
  Floats logits = Floats(rows * 5, unwritten);
  Floats loss{unwritten};
  net::Inputs in{.x = x, .label = label};
  net::Outputs out{.logits = logits, .loss = loss};
};

// Runs the shares last first, as a pool may.
struct BackwardsPool final : ingot::ThreadPool {
  void run(int count, Task task, void* context) override {
    ++runs;
    for (int i = count - 1; i >= 0; --i) std::thread(task, context, i).join();
  }
  int runs = 0;
};

#ifdef INGOT_COUNTS_ALLOCATIONS
TEST_CASE_METHOD(Classifier, "the calls allocate nothing") {
  const int before = allocations;
  const bool worked = everything();
  const int after = allocations;
  REQUIRE(worked);
  CHECK(after == before);
  const net::Workspace another;
  CHECK(allocations > after);
}

TEST_CASE("calls of any size allocate nothing") {
  sized::Params params;
  sized::Grads grads;
  sized::State state;
  sized::Workspace workspace;
  const Floats x(std::size_t{2} * 40 * 4, 1);
  const int before = allocations;
  bool worked = true;
  for (const std::size_t tokens : {1, 7, 40}) {
    const sized::Inputs in{.x = std::span(x).first(2 * tokens * 4), .dims = {.batch = 2}};
    worked = worked && forward_backward(params, state, in, {}, grads, workspace);
  }
  const int after = allocations;
  CHECK(worked);
  CHECK(after == before);
}

TEST_CASE_METHOD(Classifier, "the calls use under 64 KiB of stack") {
  constexpr std::size_t size = 1 << 20;
  auto* stack =
      static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(stack, size, 'x');
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, size);
  const auto work = [](void* self) { return static_cast<Classifier*>(self)->everything() ? self : nullptr; };
  pthread_t thread{};
  void* result = nullptr;
  REQUIRE(pthread_create(&thread, &attributes, work, static_cast<Classifier*>(this)) == 0);
  pthread_join(thread, &result);
  CHECK(result != nullptr);
  CHECK(size - std::string_view(stack, size).find_first_not_of('x') < 64 * 1024);
  munmap(stack, size);
}
#endif

TEST_CASE_METHOD(Classifier, "two rounds give twice a parameter's gradient, and overwrite an input's") {
  const auto round = GENERATE(&Classifier::separately, &Classifier::fused);
  net::Workspace shared{Threads{GENERATE(1, 2)}};
  REQUIRE(separately(workspace));
  const net::Grads once = grads;
  const Floats x_once = x_grad;
  REQUIRE((this->*round)(shared));
  check_close(grads.hidden_weight, once.hidden_weight, 2);
  check_close(grads.hidden_bias, once.hidden_bias, 2);
  check_close(grads.logits_weight, once.logits_weight, 2);
  check_close(grads.logits_bias, once.logits_bias, 2);
  check_close(x_grad, x_once);
  net::zero_grads(grads);
  CHECK(grads.hidden_weight == net::Grads{}.hidden_weight);
}

TEST_CASE_METHOD(Classifier, "backward never reads the outputs, and outputs may be left out") {
  REQUIRE(separately(workspace));
  const net::Grads expected = std::exchange(grads, {});
  REQUIRE(net::forward(params, in, GENERATE(true, false) ? out : net::Outputs{}, workspace));
  std::ranges::fill(logits, NAN);
  loss[0] = NAN;
  REQUIRE(net::backward(params, in, grads, {}, workspace));
  CHECK(grads.hidden_weight == expected.hidden_weight);
}

TEST_CASE_METHOD(Classifier, "backward out of turn is an error") {
  SECTION("first") {}
  SECTION("twice") { REQUIRE(separately(workspace)); }
  SECTION("after another call") {
    REQUIRE(net::prepare(params, prepared));
    REQUIRE(net::forward(params, in, out, workspace));
    REQUIRE((GENERATE(true, false) ? fused(workspace) : net::infer(prepared, in, out, workspace)));
  }
  SECTION("after a forward that failed") {
    REQUIRE(net::forward(params, in, out, workspace));
    label[200] = 5;
    CHECK(says(net::forward(params, in, out, workspace), "'loss'"));
  }
  const std::vector<char> before = bytes_of(grads);
  CHECK(says(net::backward(params, in, grads, {}, workspace), "must directly follow"));
  CHECK(bytes_of(grads) == before);
}

TEST_CASE_METHOD(Classifier, "backward takes the batch of its forward") {
  REQUIRE(net::forward(params, in, out, workspace));
  CHECK(says(net::backward(params, {in.x.first(64), in.label.first(1)}, grads, {}, workspace), "size"));
}

TEST_CASE_METHOD(Classifier, "a wrong size or an overlap is refused before any write") {
  std::string words = "the size of";
  SECTION("a part of a row") { in.x = in.x.first(in.x.size() - 1); }
  SECTION("batches that differ") { in.label = in.label.first(rows - 1); }
  SECTION("no rows") { in = {}; }
  SECTION("a short output") { out.logits = out.logits.first(5); }
  SECTION("a long loss") { out.loss = std::span(x_grad).first(2); }
  SECTION("an overlap") {
    words = "overlaps";
    SECTION("with the last element of an input") { out.loss = std::span(x).last(1); }
    SECTION("with another output") { out.loss = out.logits.first(1); }
    SECTION("with the parameters") { out.loss = std::span(params.logits_bias).first(1); }
  }
  CHECK(says(net::forward(params, in, out, workspace), words));
  CHECK(says(fused(workspace), words));
  check_nothing_written();
}

TEST_CASE_METHOD(Classifier, "a workspace serves only what it was made for") {
  net::Workspace few_rows{{.batch = rows - 1}};
  CHECK(says(fused(few_rows), "the batch is larger"));
  net::Workspace for_inference{{.serves = Serves::infer}};
  CHECK(says(fused(for_inference), "not made to serve"));
  CHECK(says(net::infer(prepared, in, out, for_inference), "prepare"));
  std::vector<std::byte> memory(net::Workspace::bytes() - 1);
  net::Workspace too_small{memory};
  CHECK(says(fused(too_small), "less memory"));
  check_nothing_written();
  STATIC_REQUIRE(net::Workspace::bytes({.batch = 1, .serves = Serves::infer}) < 1024);
}

TEST_CASE_METHOD(Classifier, "infer needs only its snapshot and the inputs that its outputs reach") {
  REQUIRE(net::forward(params, in, out, workspace));
  const Floats expected = logits;
  REQUIRE(net::prepare(params, prepared));
  net::init(params, 2);
  const net::Prepared copy = std::exchange(prepared, {});
  std::ranges::fill(logits, unwritten);
  REQUIRE(net::infer(copy, {.x = x}, {.logits = logits}, workspace));
  check_close(logits, expected);
}

TEST_CASE_METHOD(Classifier, "the calls leave the floating-point mode as it was") {
  const auto keeps_denormals = [] {
    volatile float tiny = std::numeric_limits<float>::min();
    tiny = tiny / 4;
    return tiny * 4 == std::numeric_limits<float>::min();
  };
  REQUIRE(keeps_denormals());
  std::fesetround(FE_TOWARDZERO);
  CHECK(everything());
  label[0] = -1;
  CHECK(!fused(workspace));
  CHECK(std::fegetround() == FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
  CHECK(keeps_denormals());
}

TEST_CASE_METHOD(Classifier,
                 "a thread count gives the same bits, whatever the pool and the workspace's past") {
  const auto round = GENERATE(&Classifier::separately, &Classifier::fused);
  const int count = GENERATE(1, 2, 3);
  net::Workspace own{Threads{count}};
  REQUIRE((this->*round)(own));
  const auto expected = std::tuple(grads.hidden_weight, grads.logits_bias, logits, loss, x_grad);

  BackwardsPool pool;
  const ingot::WorkspaceOptions options{Threads{count, &pool}};
  std::vector<std::byte> memory(net::Workspace::bytes(options) + 1, std::byte{0xFF});
  net::Workspace wrapped{std::span(memory).subspan(1), options};
  net::zero_grads(grads);
  REQUIRE((this->*round)(wrapped));
  CHECK((std::tie(grads.hidden_weight, grads.logits_bias, logits, loss, x_grad) == expected));
  CHECK((pool.runs > 0) == (count > 1));
}

TEST_CASE_METHOD(Classifier, "threads with a workspace each share one set of parameters") {
  REQUIRE(net::forward(params, in, out, workspace));
  std::vector<Floats> results(3, Floats(logits.size()));
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Floats& result : results) {
    threads.emplace_back([&] {
      net::Workspace own;
      for (int i = 0; i < 20; ++i) static_cast<void>(net::forward(params, in, {.logits = result}, own));
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(results == std::vector(3, logits));
}

TEST_CASE_METHOD(Classifier, "an entry touches only the gradients in its wrt") {
  REQUIRE(fused(workspace));
  const net::Grads expected = grads;
  net::head::Workspace own{Threads{2}};
  net::head::zero_grads(grads);
  REQUIRE(net::head::forward_backward(params, {x, label}, {}, grads, {}, own));
  check_close(grads.logits_weight, expected.logits_weight);
  CHECK(grads.hidden_weight == expected.hidden_weight);
  CHECK(grads.hidden_bias == expected.hidden_bias);
  STATIC_REQUIRE(net::head::trained == std::array<std::string_view, 2>{"logits.weight", "logits.bias"});
}

struct Stream {
  Stream() {
    stream::init(params, 1);
    REQUIRE(stream::prepare(params, prepared));
  }

  ingot::Status remember(std::int32_t at, std::int32_t from) {
    stream::remember::Workspace workspace;
    const std::array sample{0.1F, 1e30F};
    return stream::remember::infer(prepared, state, {.sample = sample, .at = {&at, 1}, .from = {&from, 1}},
                                   {row}, workspace);
  }

  stream::Params params;
  stream::Prepared prepared;
  stream::State state;
  std::array<float, 2> row{};
};

TEST_CASE_METHOD(Stream, "stepping a state through a sequence equals the scan over it") {
  Floats clip(40);
  for (std::size_t i = 0; i < clip.size(); ++i) clip[i] = std::cos(static_cast<float>(i));
  Floats scanned(20);
  std::array<float, 6> last{};
  stream::Workspace whole;
  REQUIRE(stream::infer(prepared, state, {.clip = clip}, {.all_out = scanned, .all_next = last}, whole));
  CHECK(state.h[5] == 0.25F);

  Floats stepped(20);
  stream::step::Workspace single;
  for (std::size_t i = 0; i < stepped.size(); ++i)
    REQUIRE(stream::step::infer(prepared, state, {std::span(clip).subspan(2 * i, 2)}, {{&stepped[i], 1}},
                                single));
  check_close(stepped, scanned);
  check_close(state.h, last);
}

TEST_CASE_METHOD(Stream, "one row of state changes in place, and a failed call leaves all as it was") {
  STATIC_REQUIRE(stream::remember::Workspace::bytes() < sizeof state.cache / 4);
  state.cache.fill(3);
  REQUIRE(remember(-1, 999));
  CHECK(row == std::array{3.1F, 1e30F});
  CHECK(std::ranges::count(state.cache, 3.0F) == 1998);
  CHECK(state.count[0] == 1);

  const std::vector<char> before = bytes_of(state);
  CHECK(says(remember(1000, 0), "'more'"));
  CHECK(says(remember(7, 1000), "'row'"));  // after the update has been made
  CHECK(bytes_of(state) == before);
}

}  // namespace
