// Dims on the command line: `--dim`, `--at`, and sizes that come from the data.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

// Appends `news` to `seen`, and gives the sum of all that it has seen.
struct Growing : Sandbox {
  Growing() {
    write("grow.json", R"({
      "version": 1,
      "dims": {"width": 2, "fresh": {"max": 4}, "past": {"min": 0, "max": 5}},
      "inputs": {"news": {"shape": ["fresh", "width"]}},
      "state": {"seen": {"shape": ["past", "width"]}},
      "nodes": {
        "all": {"op": "concat", "args": ["seen", "news"], "axis": 0},
        "total": {"op": "sum", "args": ["all"], "axes": [0]}
      },
      "outputs": ["total"], "updates": {"seen": "all"}
    })");
  }

  static Finished run(TensorMap data, const Words& more = {}) {
    save("data", std::move(data));
    Words words = {"run", "grow.json", "--data", "data", "-o", "out"};
    words.insert(words.end(), more.begin(), more.end());
    return ingot(words);
  }

  Tensor three_rows = floats({3, 2}, {1, 2, 3, 4, 5, 6});
};

}  // namespace

TEST_CASE_METHOD(Growing, "check lists the dims, as --dim leaves them") {
  expect(ingot({"check", "grow.json"}), 0,
         {"1 to 4", "held by state", "f32[fresh,2]", "past becomes fresh+past"});
  expect(ingot({"check", "grow.json", "--dim", "width=7", "--dim", "fresh=2:3"}), 0,
         {"2 to 3", "f32[fresh,7]"});
  expect(ingot({"check", "grow.json", "--dim", "frehs=2"}), 1, {"frehs", "fresh"});
  expect(ingot({"check", "grow.json", "--dim", "fresh=3:2"}), 2, {"--dim"});
}

TEST_CASE_METHOD(Growing, "run takes the dims from the data") {
  const std::string way = GENERATE("--interpret", "--threads=1");
  expect(run({{"news", three_rows}}, {way}), 0);
  CHECK(load("out") == TensorMap{{"total", floats({2}, {9, 12})}, {"next.seen", three_rows}});
  expect(run({{"news", floats({1, 2}, {10, 20})}, {"seen", three_rows}}, {way}), 0);
  CHECK(load("out").at("total") == floats({2}, {19, 32}));

  const Tensor saved = floats({5, 2}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  const Tensor length = tensor<std::int64_t>(DType::i64, {}, {1});
  expect(run({{"news", three_rows}, {"seen", saved}, {"ingot/dims.past", length}}, {way}), 0);
  CHECK(load("out").at("total") == floats({2}, {10, 14}));
}

TEST_CASE_METHOD(Growing, "a size that does not fit is refused by its dim's name") {
  expect(run({{"news", three_rows}}, {"--dim", "fresh=1:2"}), 1, {"'fresh' is 3", "--dim fresh=1:3"});
  expect(run({{"news", three_rows}, {"seen", three_rows}}), 1, {"'past' 6", "from 0 to 5"});
  CHECK_FALSE(fs::exists("out"));
}

TEST_CASE_METHOD(Growing, "bench times one size of a build for all") {
  const Words bench = {"bench", "grow.json", "--seconds", "0.01", "--json"};
  const auto bench_at = [&](const Words& more) {
    Words words = bench;
    words.insert(words.end(), more.begin(), more.end());
    return ingot(words);
  };
  expect(bench_at({}), 0, {R"("fresh": 4)", R"("past": 0)"});
  expect(bench_at({"--at", "fresh=2", "--at", "past=3"}), 0, {R"("fresh": 2)", R"("past": 3)"});
  expect(bench_at({"--at", "width=3"}), 1, {"no range 'width'"});
}

}  // namespace ingot::cli::test
