// --weights and --compare.
#include <cmath>
#include <random>

#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

// "tied.json" looks up rows of 72 weights, mixes them, and scores them against the same table.
struct Tied : Sandbox {
  Tied() {
    write("tied.json", R"({"version": 1, "weights": "weights",
      "inputs": {"words": {"shape": ["batch"], "dtype": "i32"}},
      "params": {"table": {"shape": [70, 72]}, "mix": {"shape": [72, 72]}},
      "nodes": {"mixed": {"op": "matmul", "args": [{"op": "gather", "args": ["table", "words"]}, "mix"]},
                "y": {"op": "matmul", "args": ["mixed", {"op": "transpose", "args": ["table"]}]}},
      "outputs": ["y"]})");
    std::mt19937 random(1);
    for (auto& [name, matrix] : weights) {
      matrix.data.resize(matrix.shape[0] * matrix.shape[1] * sizeof(float));
      for (float& x : matrix.values<float>()) x = std::normal_distribution<float>(0, 0.2F)(random);
    }
    std::ranges::fill(weights["table"].values<float>().first(72), 0.0F);
    save("weights", weights);
    save("words", {{"words", tensor(DType::i32, {3}, {69, 0, 5})}});
  }

  static Finished run(const Words& options) {
    Words words = {"run", "tied.json", "--data", "words"};
    words.insert(words.end(), options.begin(), options.end());
    return ingot(words);
  }

  TensorMap weights = {{"table", {DType::f32, {70, 72}, {}}}, {"mix", {DType::f32, {72, 72}, {}}}};
};

float largest_difference(const fs::path& a, const fs::path& b) {
  const Tensor x = load(a).at("y");
  const Tensor y = load(b).at("y");
  float largest = 0;
  for (std::size_t i = 0; i < x.values<float>().size(); ++i) {
    const float difference = std::abs(x.values<float>()[i] - y.values<float>()[i]);
    if (!(difference <= largest)) largest = std::isnan(difference) ? INFINITY : difference;
  }
  return largest;
}

}  // namespace

TEST_CASE_METHOD(Tied, "generated code narrows weights as the evaluator does") {
  const std::string encoding = GENERATE("f16", "bf16", "i8", "i4");
  CAPTURE(encoding);
  expect(run({"--interpret", "-o", "plain"}), 0);
  expect(run({"--weights", encoding, "--interpret", "-o", "interpreted"}), 0);
  expect(run({"--weights", encoding, "-o", "compiled"}), 0);
  CHECK(largest_difference("interpreted", "compiled") < 5e-6F);
  CHECK(largest_difference("plain", "compiled") > 1e-4F);

  weights["mix"].values<float>()[100] = encoding[0] == 'i' ? NAN : std::numeric_limits<float>::max();
  save("weights", weights);
  expect(run({"--weights", encoding}), 1, {"'mix' has a weight", "--weights " + encoding});
}

TEST_CASE_METHOD(Tied, "the commands say what is narrowed") {
  expect(ingot({"check", "tied.json", "--weights", "i4"}), 0,
         {"narrowed to i4", "table  f32[70,72]  4.1 KiB"});
  expect(ingot({"explain", "tied.json", "--weights", "f16", "--json"}), 0,
         {R"({"name": "mix", "bytes": 20736, "encoded_bytes": 10368})"});
  expect(ingot({"opt", "tied.json", "--weights", "i4"}), 0, {"nibbles"});
  expect(ingot({"compile", "net.json", "--weights", "i8", "-o", "out"}), 0, {"warning", "narrows nothing"});
  expect(ingot({"check", "tied.json", "--weights", "int8"}), 2, {"unknown encoding"});
  expect(run({"--weights", "model.safetensors"}), 2, {"--data"});
}

TEST_CASE_METHOD(Sandbox, "a comparison gives the figures of each output") {
  // In f16, 2049 becomes 2048 and ties with its neighbour, and 4097 becomes 4096.
  write("rows.json", R"({"version": 1, "inputs": {"i": {"shape": ["batch"], "dtype": "i32"}},
    "params": {"w": {"shape": [2048, 2]}},
    "nodes": {"y": {"op": "gather", "args": ["w", "i"]}, "whole": {"op": "cast", "args": ["y"], "dtype": "i32"},
              "pole": {"op": "div", "args": [1, {"op": "sub", "args": ["y", 4096]}]}},
    "outputs": ["y", "whole", "pole"]})");
  Tensor table = floats({2048, 2}, {2048, 2049, 4097, 0, 3, 4, 0, 0});
  table.data.resize(4096 * sizeof(float));
  save("data", {{"w", table}, {"i", tensor(DType::i32, {4}, {0, 1, 2, 3})}});
  Words words = {"run", "rows.json", "--data",      "data", "--weights",
                 "f16", "--compare", "--interpret", "-o",   "out"};
  expect(ingot(words), 0,
         {"--weights f16 against the plain graph", "y: f32[4,2]\n  largest error              1\n",
          "relative error             0.000282\n", "rows with the same argmax  75%", "equal elements  75%",
          "NaN or infinite in one run  1 element"});
  CHECK(load("out").at("y").values<float>()[1] == 2048);
  words.emplace_back("--json");
  expect(ingot(words), 0,
         {R"({"options": "--weights f16", "outputs": {)",
          R"("y": {"max_abs_error": 1, "relative_error": 0.00028184)", R"("cosine": 0.99999999)",
          R"("min_row_cosine": null, "same_argmax": null, "equal": 0.75)", R"("not_finite": 1})"});
}

TEST_CASE_METHOD(Sandbox, "any option can be compared") {
  const auto compared = [](const std::string& option) {
    return ingot({"run", "net.json", "--data", "w.safetensors", "x.safetensors", "--compare", option});
  };
  expect(compared("--interpret"), 0, {"--interpret against the plain build", "next.calls", "100%"});
  expect(compared("--threads=2"), 0, {"--threads 2 against the plain build"});
  expect(compared("--seed=1"), 0, {"warning", "against itself"});
  expect(ingot({"run", "net.json", "--json"}), 2, {"--compare"});
}

}  // namespace ingot::cli::test
