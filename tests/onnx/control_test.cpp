// Branches, loops and a model's own functions.
#include <onnx/defs/parser.h>

#include <fstream>

#include "tests/onnx/models.hpp"

namespace ingot::onnx_import::testing {
namespace {

// From the evaluator, once generated code has agreed.
Tensor result_y(const Imported& imported, const TensorMap& inputs) {
  Tensor y = evaluate(imported, inputs).at("y");
  CHECK(run_compiled(imported, inputs).at("y") == y);
  return y;
}

TEST_CASE("an If on data runs one branch, which alone can fail") {
  const Imported imported = import_model(save(R"((float[3] x, int64[1] i) => (float y) <int64 three = {3}> {
    fits = Less(i, three)
    y = If(fits) <then_branch = g() => (float a) { p = Gather(x, i)  s = Shape(x)  a = Expand(p, s) },
                  else_branch = h() => (float b) { b = Neg(x) }> })"),
                                         {});
  const Tensor x = floats({3}, {1, 2, 3});
  CHECK(result_y(imported, {{"x", x}, {"i", indices({1}, {1})}}) == floats({3}, {2, 2, 2}));
  CHECK(result_y(imported, {{"x", x}, {"i", indices({1}, {7})}}) == floats({3}, {-1, -2, -3}));
}

TEST_CASE("an If on a parameter that is trained keeps both branches") {
  Imported imported = import_model(save(R"((float[1] x) => (float y) <float[1] w = {1}, float zero = {0}> {
    c = Greater(w, zero)
    y = If(c) <then_branch = g() => (float a) { a = Mul(x, w) }, else_branch = h() => (float b) { b = Neg(x) }> })"),
                                   with([](Options& o) {
                                     o.loss = Loss::mse;
                                     o.train = {"w"};
                                     o.freeze = {"zero"};
                                   }));
  imported.weights["w"] = floats({1}, {-5});
  CHECK(evaluate(imported, {{"x", floats({1}, {2})}, {"target", floats({1}, {0})}}).at("y") ==
        floats({1}, {-2}));
}

TEST_CASE("a Loop ends by its condition or its count, and may never start") {
  const Imported imported = import_model(save(R"((float x, int64 most) => (float y) <float limit = {10}> {
    start = Less(x, limit)
    y = Loop(most, start, x) <body = g(int64 i, bool go, float h) => (bool more, float next) {
      next = Add(h, h)  more = Less(next, limit) }> })"),
                                         {});
  const auto doubled = [&](double x, Index most) {
    return result_y(imported, {{"x", floats({}, {x})}, {"most", indices({}, {most})}});
  };
  CHECK(doubled(1, 100) == floats({}, {16}));
  CHECK(doubled(1, 2) == floats({}, {4}));
  CHECK(doubled(1, 0) == floats({}, {1}));
  CHECK(doubled(11, 100) == floats({}, {11}));
}

TEST_CASE("only a Loop that counts can stack its steps") {
  const auto model = [](const std::string& more) {
    return save(R"((float x) => (float y) <int64 n = {3}, bool yes = {1}> {
      last, y = Loop(n, yes, x) <body = g(int64 i, bool go, float h) => (bool more, float next, float each) {
        next = Add(h, h)  each = Neg(h)  more = )" +
                more + " }> }");
  };
  CHECK(result_y(import_model(model("Identity(go)"), {}), {{"x", floats({}, {1})}}) ==
        floats({3}, {-1, -2, -4}));
  CHECK_THAT(refusal(model("Less(h, x)")), contains("the length of its output 'y' depends on the data"));
}

TEST_CASE("a model's functions take attributes, and call each other but not themselves") {
  const auto model = [](const std::string& inner) {
    const std::string text = R"(<ir_version: 8, opset_import: ["own" : 1]>
      main (float[2] x) => (float y) { y = own.Twice<slope = 0.25>(t)  t = own.Leak(x) }
      <domain: "own", opset_import: ["own" : 1]>
      Twice <slope> (a) => (b) { t = own.Leak<rate: float = @slope>(a)  b = own.Leak<rate = 0.5>(t) }
      <domain: "own", opset_import: ["" : 16]>
      Leak <rate> (a) => (b) { b = )" +
                             inner + " }";
    ONNX_NAMESPACE::ModelProto parsed;
    REQUIRE(ONNX_NAMESPACE::OnnxParser::Parse(parsed, text.c_str()).IsOK());
    std::filesystem::path path = scratch_folder() / "functions.onnx";
    std::ofstream(path, std::ios::binary) << parsed.SerializeAsString();
    return path;
  };
  const TensorMap results = evaluate(import_model(model("LeakyRelu<alpha: float = @rate>(a)"), {}),
                                     {{"x", floats({2}, {-800, 3})}});
  CHECK(difference(results.at("y"), floats({2}, {-1, 3})).empty());
  CHECK_THAT(refusal(model("own.Twice(a)")), contains("its functions call themselves"));
}

}  // namespace
}  // namespace ingot::onnx_import::testing
