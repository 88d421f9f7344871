// Every function that computes in float takes denormals for zero, whichever CPU it was built for.
#include <algorithm>
#include <vector>

#include "ingot/kernels/scope.hpp"
#include "tests/support/catch.hpp"
#include "tiny_numbers.hpp"

namespace {

using Floats = std::vector<float>;

struct TinyNumbers {
  TinyNumbers() {
    tiny_numbers::init(params, 0);
    params.table = {1e-38F, 1e-30F};
    REQUIRE(tiny_numbers::prepare(params, prepared));
  }

  tiny_numbers::Params params;
  tiny_numbers::Prepared prepared;
  const Floats x = Floats(tiny_numbers::max_batch * 64, 1e-10F);
  const Floats zeros = Floats(x.size());
  const float up = 1e30F;
  Floats y = Floats(x.size(), -1);
};

TEST_CASE_METHOD(TinyNumbers, "inference and training flush denormals, on each thread") {
  tiny_numbers::Workspace workspace{ingot::Threads{GENERATE(1, 2)}};
  REQUIRE(tiny_numbers::infer(prepared, {x, up}, {y}, workspace));
  CHECK((y == zeros));

  tiny_numbers::Grads grads;
  std::ranges::fill(y, -1);
  REQUIRE(tiny_numbers::forward_backward(params, {x, up}, {y}, grads, workspace));
  CHECK((y == zeros));

  std::ranges::fill(y, -1);
  REQUIRE(tiny_numbers::forward(params, {x, up}, {y}, workspace));
  REQUIRE(tiny_numbers::backward(params, {x, up}, grads, workspace));
  CHECK((y == zeros));
  CHECK(grads.down[0] == 0);  // the slope of `abs` at zero
}

TEST_CASE_METHOD(TinyNumbers, "prepare and accumulators flush denormals") {
  tiny_numbers::sparse::Accumulator sums;
  REQUIRE(tiny_numbers::sparse::refresh_accumulator(prepared, std::array{0, 0}, sums));
  REQUIRE(tiny_numbers::sparse::update_accumulator(prepared, sums, {.added = std::array{0, 0}}, sums));
  float sum = -1;
  std::array<bool, 2> positive{};
  tiny_numbers::sparse::Workspace workspace;
  REQUIRE(tiny_numbers::sparse::infer(prepared, {{&sums, 1}}, {}, {sum, positive}, workspace));
  CHECK(sum == 0);
  CHECK(positive == std::array{false, true});
}

TEST_CASE_METHOD(TinyNumbers, "a caller that flushes denormals itself may say so") {
  tiny_numbers::Workspace workspace{{.threads = {GENERATE(1, 2)}, .caller_flushes_denormals = true}};
  {
    const ingot::rt::FlushDenormals as_promised;
    REQUIRE(tiny_numbers::infer(prepared, {x, up}, {y}, workspace));
  }
  CHECK((y == zeros));

  // Only a broken promise shows that the call leaves the mode alone.
  REQUIRE(tiny_numbers::infer(prepared, {x, up}, {y}, workspace));
  CHECK(y.back() == Approx(1e-10).epsilon(1e-3));
}

}  // namespace
