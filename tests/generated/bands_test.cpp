// Layers that overflow the cache, and so go by bands, beside a build of the same graph that takes each whole.
#include "banded.hpp"
#include "tests/generated/waves.hpp"
#include "tests/support/catch.hpp"
#include "whole.hpp"

namespace {

struct Results {
  std::vector<float> picture, rows;
};

template <class Params, class Prepared, class Workspace>
Results inferred(ingot::Index batch, ingot::Index height, int threads) {
  const std::vector<float> x = waves(batch * 16 * height * 100, 0.7);
  Results y{std::vector(x.size(), NAN), std::vector(x.size() / 5, NAN)};
  Params params;
  init(params, 1);
  Prepared prepared;
  Workspace workspace{{.threads = {threads}, .dims = {batch, height}}};
  REQUIRE(prepare(params, prepared));
  REQUIRE(
      infer(prepared, {.x = x, .dims = {.batch = batch}}, {.picture = y.picture, .rows = y.rows}, workspace));
  return y;
}

TEST_CASE("bands give every row, on any number of threads") {
  const ingot::Index batch = GENERATE(1, 2);
  const ingot::Index height = GENERATE(1, 9, 90);
  const int threads = GENERATE(1, 3);
  CAPTURE(batch, height, threads);
  const Results got = inferred<banded::Params, banded::Prepared, banded::Workspace>(batch, height, threads);
  const Results want = inferred<whole::Params, whole::Prepared, whole::Workspace>(batch, height, 1);
  const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
  CHECK(std::ranges::equal(got.picture, want.picture, is_near));
  CHECK(std::ranges::equal(got.rows, want.rows, is_near));
}

TEST_CASE("a workspace holds only a band of the inner layers") {
  CHECK(2 * banded::Workspace::bytes({.dims = {.batch = 1}}) <
        whole::Workspace::bytes({.dims = {.batch = 1}}));
}

}  // namespace
