// What generated code computes where the evaluator is no judge: distributions, long sums and odd names.
#include <cmath>

#include "main.hpp"
#include "own_math.hpp"
#include "statistics.hpp"
#include "tests/support/catch.hpp"

namespace {

using ingot::Threads;
using Floats = std::vector<float>;

const statistics::Params params;

statistics::Prepared prepared() {
  statistics::Prepared snapshot;
  REQUIRE(statistics::prepare(params, snapshot));
  return snapshot;
}

struct Draws {
  Draws(std::uint64_t seed, int threads) {
    statistics::Workspace workspace{{Threads{threads}, 1}};
    REQUIRE(statistics::infer(prepared(), {}, {uniform, twin, normal}, workspace, seed));
  }

  Floats uniform = Floats(200'000);
  Floats twin = uniform;
  Floats normal = uniform;
};

// Kolmogorov and Smirnov's statistic, which a true sample keeps below 1.95 in 999 tries of 1,000.
double distance(Floats sample, double (*distribution)(double)) {
  std::ranges::sort(sample);
  const auto size = static_cast<double>(sample.size());
  double worst = 0;
  for (double rank = 0.5; const float x : sample)
    worst = std::max(worst, std::abs(distribution(x) - rank++ / size));
  return worst * std::sqrt(size);
}

// Of two uniform samples, in standard deviations.
double correlation(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t i = 0; i < b.size(); ++i) sum += (a[i] - 0.5) * (b[i] - 0.5);
  return std::abs(12 * sum / std::sqrt(b.size()));
}

TEST_CASE("random ops have their distributions, and are independent") {
  const Draws draws(1, 1);
  CHECK(std::ranges::min(draws.uniform) >= 0);
  CHECK(std::ranges::max(draws.uniform) < 1);
  CHECK(distance(draws.uniform, [](double x) { return x; }) < 1.95);
  CHECK(distance(draws.normal, [](double x) { return std::erfc((3 - x) / 2 / std::sqrt(2)) / 2; }) < 1.95);
  CHECK(std::ranges::max(draws.normal) > 3 + 2 * 3.8);
  CHECK(correlation(draws.uniform, draws.twin) < 4);
  CHECK(correlation(draws.uniform, Draws(2, 1).uniform) < 4);
  for (const std::size_t lag : {1, 2, 16})
    CHECK(correlation(draws.uniform, std::span(draws.uniform).subspan(lag)) < 4);
}

TEST_CASE("random ops do not depend on the threads") {
  const Draws one(1, 1);
  const Draws three(1, 3);
  CHECK((one.uniform == three.uniform && one.normal == three.normal));
}

TEST_CASE("backward sees the dropout mask of its forward, whatever the threads and the batch") {
  namespace drop = statistics::drop;
  constexpr int rows = 5000;
  const Floats x(rows * 100, 1);
  Floats expected(x.size());
  drop::Workspace single{{.batch = rows}};
  REQUIRE(drop::forward(params, {x}, {.dropped = expected}, single, 9));
  const auto zeros = std::ranges::count(expected, 0.0F);
  CHECK(zeros == Approx(100'000).margin(4 * 283));  // four standard deviations
  CHECK(zeros + std::ranges::count(expected, 1.25F) == std::ssize(x));

  drop::Workspace workspace{{Threads{GENERATE(1, 2)}, rows}};
  expected.resize(GENERATE(rows * 100, 700));
  const drop::Inputs in{std::span(x).first(expected.size())};
  Floats dropped(expected.size());
  Floats gradient(expected.size());
  statistics::Grads grads;
  if (GENERATE(true, false)) {
    REQUIRE(drop::forward_backward(params, in, {.dropped = dropped}, grads, {gradient}, workspace, 9));
  } else {
    REQUIRE(drop::forward(params, in, {.dropped = dropped}, workspace, 9));
    REQUIRE(drop::backward(params, in, grads, {gradient}, workspace));
  }
  CHECK((dropped == expected && gradient == expected));
  REQUIRE(drop::infer(prepared(), in, {.dropped = dropped}, workspace));
  CHECK(std::ranges::equal(dropped, in.x));
}

TEST_CASE("sums stay accurate over tens of millions of elements, and variances far from zero") {
  const Threads threads{GENERATE(1, 2)};
  const Floats tenths(32'000'000, 0.1F);
  float total = 0;
  statistics::batch_sum::Workspace over_batch{threads};
  REQUIRE(statistics::batch_sum::infer(prepared(), {tenths}, {{&total, 1}}, over_batch));
  CHECK(total == Approx(3.2e6).epsilon(1e-5));

  statistics::row_sums::Workspace over_rows{{threads, 1}};
  Floats row(100'000, 0.1F);
  REQUIRE(statistics::row_sums::infer(prepared(), {row}, {.wide = {&total, 1}}, over_rows));
  CHECK(total == Approx(3.2e6).epsilon(1e-5));

  for (std::size_t i = 0; i < row.size(); ++i) row[i] = i % 2 == 0 ? 9999 : 10'001;
  Floats normalised(row.size());
  REQUIRE(statistics::row_sums::infer(prepared(), {row}, {.normalised = normalised}, over_rows));
  CHECK(normalised.front() == Approx(-1).epsilon(1e-2));
  CHECK(normalised.back() - normalised.front() == Approx(2).epsilon(1e-4));
}

TEST_CASE("names stay text") {
  using namespace std::string_view_literals;
  constexpr auto tensors = main_::Params::tensors();
  CHECK(tensors[3].name == "*/\n#error escaped\n/*");
  CHECK(tensors[5].name == "?\?/");
  CHECK(tensors[10].name == "zero\0byte"sv);

  main_::Params odd;
  main_::init(odd, 0);
  CHECK(odd.a_b[0] == 10);  // a name that needs no change keeps its spelling
  CHECK(odd.a_b_2[0] == 1);
  main_::State state;
  main_::Workspace workspace;
  const Floats x{1, 2};
  Floats result(2);
  std::int32_t label = 0;
  const main_::Inputs in{.class_ = x, .abort = {&label, 1}, .errno_ = x};
  float loss = 0;
  REQUIRE(main_::forward(odd, state, in, {result, {&loss, 1}}, workspace));
  CHECK(result == Floats{111, 222});
  label = 2;
  const std::string_view message = main_::forward(odd, state, in, {result, {&loss, 1}}, workspace).message();
  CHECK(message.find("'\"\n%s\\'") != std::string_view::npos);
}

}  // namespace

TEST_CASE("the common functions of f32 are right in a source that has no xsimd") {
  const float x = 1.25F;
  const std::array expected{std::exp(x),
                            std::exp2(x),
                            std::log(x),
                            std::log2(x),
                            std::log1p(x),
                            std::tanh(x),
                            std::erf(x),
                            std::sin(x),
                            std::cos(x),
                            std::tan(x),
                            1 / (1 + std::exp(-x)),
                            std::log1p(std::exp(x)),
                            std::sqrt(x),
                            1 / std::sqrt(x),
                            1.0F};
  own_math::Prepared snapshot;
  own_math::Workspace workspace;
  Floats y(expected.size());
  double exact = 0;
  REQUIRE(own_math::prepare({}, snapshot));
  REQUIRE(own_math::infer(snapshot, {{&x, 1}}, {y, {&exact, 1}}, workspace));
  for (std::size_t i = 0; i < y.size(); ++i) CHECK_THAT(y[i], Catch::Matchers::WithinRel(expected[i], 1e-6F));
  CHECK(exact == 4 * std::sqrt(1.25));
}
