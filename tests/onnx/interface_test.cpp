// --state, --set and --output, called as a user would.
#include "tests/cli/sandbox.hpp"
#include "tests/onnx/models.hpp"

namespace ingot::cli::test {
namespace {

void save_model(const std::string& graph) { onnx_import::testing::save(graph, {}, "."); }

Finished import_with(Words options) {
  options.insert(options.begin(), {"import", "model.onnx", "-o", "model.json"});
  return ingot(options);
}

TensorMap results_with(Words options, TensorMap data) {
  save("data", std::move(data));
  options.insert(options.begin(), {"run", "model.onnx", "--data", "data", "-o", "out"});
  expect(ingot(options), 0);
  return load("out");
}

constexpr auto cache =
    R"((float[1,T] x, float[1,P] past_k, float[1,P] past_v) => (float y, float present_k, float present_v) {
  n = Neg(x)  present_k = Concat<axis = 1>(past_k, x)  present_v = Concat<axis = 1>(past_v, n)
  p = Mul(present_k, present_v)  y = ReduceSum<keepdims = 0>(p) })";

TEST_CASE_METHOD(Sandbox, "state that grows starts empty, and goes on from the data") {
  save_model(cache);
  Words options{"--state", "past_*=present_*"};
  if (GENERATE(false, true)) options.insert(options.end(), {"--dim", "P=1:8"});
  const Tensor x = floats({1, 2}, {1, 2});
  CHECK(results_with(options, {{"x", x}}).at("y") == floats({}, {-5}));
  CHECK(results_with(options, {{"x", x}, {"past_k", floats({1, 1}, {3})}, {"past_v", floats({1, 1}, {4})}})
            .at("y") == floats({}, {7}));

  expect(import_with({"--state", "past_*=present_*", "--dim", "P=0:8", "--dim", "T=1:4"}), 0);
  CHECK_THAT(read("model.json"), onnx_import::testing::contains(R"("outputs": ["y"])") &&
                                     onnx_import::testing::contains(R"("past_v": "present_v")"));
}

TEST_CASE_METHOD(Sandbox, "state takes the batch where the model needs it") {
  save_model("(float[N,2] x, float[1,M,2] h) => (float y, float next) { next = Add(h, x)  y = Neg(next) }");
  const TensorMap data{{"x", floats({2, 2}, {1, 2, 3, 4})}, {"h", floats({1, 2, 2}, {1, 1, 2, 2})}};
  CHECK(results_with({"--state", "h=next"}, data).at("y") == floats({1, 2, 2}, {-2, -3, -5, -6}));
  expect(import_with({"--state", "h=next", "--dim", "batch=1"}), 0);
  CHECK_THAT(read("model.json"), onnx_import::testing::contains(R"("h": {"shape": [1, 1, 2]})"));
}

TEST_CASE_METHOD(Sandbox, "a bad --state is refused with its cause") {
  save_model(cache);
  expect(import_with({"--state", "past_k"}), 2, {"INPUT=OUTPUT"});
  expect(import_with({"--state", "old_*=present_*"}), 1, {"matches no input", "'past_k'"});
  expect(import_with({"--state", "past_*=next_*"}), 1, {"'next_k'", "'present_k'"});
  expect(import_with({"--state", "past_*=present_k"}), 1, {"as many *"});
  expect(import_with({"--state", "past_*=present_*", "--dim", "T=1"}), 1, {"--dim P=1:512"});
  expect(import_with({"--state", "past_*=present_*", "--dim", "T=1", "--dim", "P=3"}), 1,
         {"f32[1,3]", "f32[1,4]", "--dim P=0:"});
  expect(ingot({"check", "net.json", "--state", "a=b"}), 2, {"for .onnx files"});
}

TEST_CASE_METHOD(Sandbox, "--stream takes a dynamic axis block by block") {
  save_model(
      R"((float[1,1,T] x) => (float y) <float[1,1,3] w = {100, 10, 1}, int64[6] pads = {0, 0, 2, 0, 0, 0}> {
    p = Pad<mode = "edge">(x, pads)  y = Conv(p, w) })");
  CHECK(results_with({"--stream", "T", "--block", "3"}, {{"x", floats({1, 1, 4}, {1, 2, 3, 4})}}).at("y") ==
        floats({1, 1, 4}, {111, 112, 123, 234}));
}

TEST_CASE_METHOD(Sandbox, "--set folds a branch") {
  save_model(R"((float[2] x, int64 rate) => (float y) <int64 high = {16000}> { fast = Equal(rate, high)
    y = If(fast) <then_branch = a () => (float t) { t = Neg(x) }, else_branch = b () => (float e) { e = Add(x, x) }> })");
  const TensorMap data{{"x", floats({2}, {1, 2})}};
  CHECK(results_with({"--set", "rate=16000"}, data).at("y") == floats({2}, {-1, -2}));
  CHECK(results_with({"--set", "rate=8000"}, data).at("y") == floats({2}, {2, 4}));
  expect(import_with({"--set", "rate=0.5"}), 1, {"i64", "'0.5'"});
  expect(import_with({"--set", "x=1"}), 1, {"only a scalar"});
  expect(import_with({"--set", "speed=1"}), 1, {"no such input", "'rate'"});
}

TEST_CASE_METHOD(Sandbox, "--output cuts a model beside -o, and is the same as -o without it") {
  save_model(
      "(float[2] x, float[2,T] late) => (float y) { hidden = Neg(x)  d = Det(late)  y = Add(hidden, d) }");
  const Tensor x = floats({2}, {1, 2});
  CHECK(results_with({"--output", "hidden", "--output", "x"}, {{"x", x}}) ==
        TensorMap{{"hidden", floats({2}, {-1, -2})}, {"x", x}});
  expect(ingot({"check", "model.onnx", "--output", "hidden"}), 0, {"hidden"});
  expect(import_with({"--output", "hiden"}), 1, {"did you mean 'hidden'"});

  save_model("(float[2] x) => (float y) { y = Neg(x) }");
  expect(ingot({"run", "model.onnx", "--data", "data", "--output", "y"}), 0);
  CHECK(load("y").at("y") == floats({2}, {-1, -2}));
  expect(ingot({"import", "model.onnx", "--output", "long.json"}), 0);
  CHECK(fs::exists("long.json"));
  expect(ingot({"import", "model.onnx", "--output", "y", "--output", "long.json"}), 2, {"with -o"});
}

}  // namespace
}  // namespace ingot::cli::test
