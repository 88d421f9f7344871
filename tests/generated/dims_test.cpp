// How a call learns its dims, what it refuses, and state that grows.
#include <filesystem>

#include "ingot/weights.hpp"
#include "sized.hpp"
#include "tests/generated/says.hpp"

namespace {

static_assert(sized::OutputShapes::tail({.batch = 2, .tokens = 5}) == std::array<ingot::Index, 3>{2, 4, 4});
static_assert(sized::Dims::least().past == 0 && sized::Dims::most().tokens == 40);
static_assert(sized::Workspace::bytes({.dims = {.tokens = 4}}) * 4 < sized::Workspace::bytes());

struct Sized {
  using Numbers = std::vector<float>;
  static constexpr float unwritten = -7;

  Sized() {
    init(params, 0);
    REQUIRE(prepare(params, prepared));
  }

  ingot::Status infer(std::size_t elements, const sized::Dims& dims) {
    const Numbers x(elements, 1);
    return sized::infer(prepared, state, {.x = x, .dims = dims}, {.gram = gram}, workspace);
  }

  ingot::Status append(const Numbers& news) {
    return sized::append::infer(prepared, state, {.news = news}, {.total = total}, for_appending);
  }

  sized::Params params;
  sized::Prepared prepared;
  sized::State state;
  sized::Workspace workspace;
  sized::append::Workspace for_appending;
  Numbers gram = Numbers(18, unwritten);  // of 2 rows with 3 tokens
  Numbers total = Numbers(2, unwritten);
};

TEST_CASE_METHOD(Sized, "one dim by name lets the spans settle the other") {
  REQUIRE(infer(24, GENERATE(sized::Dims{.batch = 2}, sized::Dims{.tokens = 3}, sized::Dims{2, 3})));
  CHECK(gram == Numbers(18, 8));
}

TEST_CASE_METHOD(Sized, "a dim that cannot be right is named, and nothing is written") {
  CHECK(says(infer(24, {}), "the dim 'batch' does not follow from the spans"));
  CHECK(says(infer(24, {.batch = 4}), "the dim 'batch' must be from 1 to 3"));
  CHECK(says(infer(24, {.tokens = -3}), "the dim 'tokens' must be from 1 to 40"));
  CHECK(says(infer(std::size_t{41} * 4, {.batch = 1}), "the dim 'tokens' must be from 1 to 40"));
  CHECK(says(infer(0, {.batch = 1}), "the dim 'tokens'"));
  CHECK(says(infer(24, {.batch = 2, .tokens = 2}), "tokens"));
  CHECK(says(infer(23, {.batch = 2}), "tokens"));
  workspace = sized::Workspace{{.dims = {.tokens = 2}}};
  CHECK(says(infer(24, {.batch = 2}), "the dim 'tokens' is larger than the workspace was made for"));
  CHECK(gram == Numbers(18, unwritten));
}

TEST_CASE_METHOD(Sized, "a workspace for smaller maxima stays within its bytes") {
  constexpr sized::Workspace::Options small{.dims = {.batch = 2, .tokens = 3}};
  constexpr std::size_t bytes = sized::Workspace::bytes(small);
  std::vector<std::byte> memory(sized::Workspace::bytes(), std::byte{0x55});
  workspace = sized::Workspace{std::span(memory).first(bytes), small};
  sized::Grads grads{};
  for (const sized::Dims& dims : {sized::Dims{1, 1}, sized::Dims{1, 3}, sized::Dims{2, 3}}) {
    const Numbers x(dims.batch * dims.tokens * 4, 1);
    const sized::Inputs in{.x = x, .dims = dims};
    zero_grads(grads);
    REQUIRE(forward(params, state, in, {}, workspace));
    REQUIRE(backward(params, in, grads, workspace));
    CHECK(grads.gain[3] == static_cast<float>(dims.batch * dims.tokens * dims.tokens));
  }
  CHECK(std::all_of(memory.begin() + bytes, memory.end(), [](std::byte b) { return b == std::byte{0x55}; }));
}

TEST_CASE_METHOD(Sized, "state grows in place, up to its max") {
  REQUIRE(append({}));
  CHECK(total == Numbers{0, 0});
  REQUIRE(append({1, 2, 3, 10, 20, 30}));
  REQUIRE(append({4, 40}));
  CHECK(total == Numbers{10, 100});
  const std::array<float, 12> grown{1, 2, 3, 4, 0, 0, 10, 20, 30, 40, 0, 0};
  CHECK(state.cache == grown);

  CHECK(says(append(Numbers(6, 1)), "the dim 'past'"));
  CHECK(state.dims.past == 4);
  CHECK(state.cache == grown);

  state.dims.past = 1;
  REQUIRE(append({5, 50}));
  CHECK(total == Numbers{6, 60});
  state.dims.past = 7;
  CHECK(says(append({}), "the dim 'past' must be from 0 to 6"));
}

TEST_CASE_METHOD(Sized, "a saved State keeps its length") {
  const std::filesystem::path file = "sized_state.safetensors";
  REQUIRE(append({1, 2, 10, 20}));
  REQUIRE(ingot::save(file, params, state));
  state = {};
  CHECK(state.dims.past == 0);
  REQUIRE(ingot::load(file, params, state));
  std::filesystem::remove(file);
  REQUIRE(append({3, 30}));
  CHECK(total == Numbers{6, 60});
}

}  // namespace
