// Attention's kernel, at lengths around its panels of queries and blocks of keys.
#include "attention.hpp"

#include "tests/generated/waves.hpp"
#include "tests/support/catch.hpp"

namespace {

constexpr ingot::Index heads = 2, width = 8;

// One column of one row of the result. `first` is the first row of its matrix.
double attended(const attention::Inputs& in, ingot::Index first, ingot::Index row, ingot::Index column) {
  double weights = 0, sum = 0;
  for (ingot::Index key = first; key <= row; ++key) {
    double score = 0;
    for (ingot::Index i = 0; i < width; ++i) score += in.q[row * width + i] * in.k[key * width + i];
    const double weight = std::exp(score / std::sqrt(width));
    weights += weight;
    sum += weight * in.v[key * width + column];
  }
  return sum / weights;
}

TEST_CASE("attention gives every row, on any number of threads") {
  const ingot::Index batch = GENERATE(1, 2);
  const ingot::Index tokens = GENERATE(1, 48, 49, 400);
  const int threads = GENERATE(1, 3);
  CAPTURE(batch, tokens, threads);
  const ingot::Index count = batch * heads * tokens * width;
  const std::vector<float> q = waves(count, 0.7), k = waves(count, 1.3), v = waves(count, 2.9);
  const attention::Inputs in{.q = q, .k = k, .v = v, .dims = {.batch = batch}};
  std::vector<float> y(count, NAN);
  attention::Workspace workspace{{.threads = {threads}, .dims = {batch, tokens}}};
  attention::Prepared prepared;
  REQUIRE(attention::prepare({}, prepared));
  REQUIRE(attention::infer(prepared, in, {.y = y}, workspace));

  ingot::Index wrong = 0;
  for (ingot::Index i = 0; i < count; ++i) {
    const ingot::Index row = i / width;
    wrong += std::abs(y[i] - attended(in, row - row % tokens, row, i % width)) < 1e-5 ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("the workspace of attention does not hold all its scores") {
  CHECK(attention::Workspace::bytes({.dims = {.batch = 1}}) < heads * 400 * 400 * sizeof(float));
}

}  // namespace
