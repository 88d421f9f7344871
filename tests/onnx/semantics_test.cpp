// Edges of ONNX's ops that its own cases do not reach.
#include <cmath>
#include <limits>

#include "tests/onnx/models.hpp"

namespace ingot::onnx_import::testing {
namespace {

using Catch::Matchers::Equals;

constexpr double infinity = std::numeric_limits<double>::infinity();

Imported training_all(const std::string& graph) {
  return import_model(save(graph), with([](Options& o) {
                        o.loss = Loss::mse;
                        o.train = {"w"};
                      }));
}

TEST_CASE("a scatter joins all the updates of an element") {
  const auto [reduction, expected] =
      GENERATE(table<std::string, Reals>({{"mul", {1, -120, 12}}, {"max", {1, 5, 4}}, {"min", {1, -2, 3}}}));
  const Imported imported = import_model(
      save(fmt::format(
          R"((float[3] x, int64[4] i, float[4] u) => (float y) {{ y = ScatterElements<reduction = "{}">(x, i, u) }})",
          reduction)),
      {});
  const TensorMap inputs{
      {"x", floats({3}, {1, 4, 3})}, {"i", indices({4}, {1, 2, -2, 1})}, {"u", floats({4}, {3, 4, 5, -2})}};
  CHECK(evaluate(imported, inputs).at("y") == floats({3}, expected));
}

TEST_CASE("random ops draw from their distributions") {
  const auto [draw, mean, variance] = GENERATE(table<std::string, double, double>({
      {"y = RandomNormal<shape = [9000], mean = 1.0, scale = 0.5>()", 1, 0.25},
      {"y = RandomUniform<shape = [9000], low = 1.0, high = 3.0>()", 2, 1.0 / 3},
      {"u = RandomUniform<shape = [9000], high = 0.5>()  y = Bernoulli(u)", 0.25, 0.1875},
      {"l = Log(x)  c = Multinomial<sample_size = 9000>(l)  y = Cast<to = 1>(c)", 0.75, 0.1875},
  }));
  const Imported imported = import_model(save("(float[1,2] x) => (float y) { " + draw + " }"), {});
  const Tensor y = evaluate(imported, {{"x", floats({1, 2}, {1, 3})}}).at("y");
  double first = 0, second = 0;
  for (const double each : y.values<float>()) {
    first += each / 9000;
    second += (each - mean) * (each - mean) / 9000;
  }
  CHECK(first == Approx(mean).margin(0.03));
  CHECK(second == Approx(variance).margin(0.03));
}

TEST_CASE("a linear classifier of scikit-learn gives labels and probabilities") {
  const Imported imported = import_model(save(R"((float[2,2] x) => (int64 label, float y) {
    s = ai.onnx.ml.Scaler<offset = [1.0, 0.0], scale = [2.0, 1.0]>(x)
    label, p = ai.onnx.ml.LinearClassifier<classlabels_ints = [7, 9], coefficients = [1.0, 0.0, 0.0, 1.0],
                                           intercepts = [1.0, 0.0]>(s)
    y = ai.onnx.ml.Normalizer<norm = "L1">(p) })"),
                                         {});
  const TensorMap results = evaluate(imported, {{"x", floats({2, 2}, {2, 1, 1, 3})}});
  CHECK(results.at("label") == indices({2}, {7, 9}));
  CHECK(results.at("y") == floats({2, 2}, {0.75, 0.25, 0.25, 0.75}));
}

TEST_CASE("of a scatter's repeated indices the last wins, and alone gets a gradient") {
  const std::string scatter = GENERATE("y = ScatterElements(x, i, u)", "y = Scatter(x, i, u)",
                                       "t = Unsqueeze(i, last)  y = ScatterND(x, t, u)");
  const Imported imported = training_all(R"((float[3] x, int64[4] i, float[4] noise) => (float y)
    <float[4] w = {1, 2, 3, 6}, int64[1] last = {1}> { u = Add(w, noise) )" +
                                         scatter + "}");
  const TensorMap data{{"x", floats({3}, {infinity, 5, std::nan("")})},
                       {"i", indices({4}, {0, 2, -3, 2})},
                       {"noise", floats({4}, {std::nan(""), infinity, 0, 0})},
                       {"target", floats({3}, {0, 0, 0})}};
  CHECK(run_compiled(imported, data).at("y") == floats({3}, {3, 5, 6}));
  CHECK_THAT(difference(gradients(imported, data).at("w"), floats({4}, {0, 0, 2, 4})), Equals(""));
}

TEST_CASE("a norm has zero gradient at a zero vector, however it is spelled") {
  const std::string norm =
      GENERATE("y = ReduceL2<axes = [1]>(w)", "s = ReduceSumSquare<axes = [1]>(w)  y = Sqrt(s)",
               "q = Mul(w, w)  s = ReduceSum<keepdims = 0>(q, axis)  u = Unsqueeze(s, axis)  y = Sqrt(u)",
               "a = Abs(w)  e = Constant<value = float {2}>()  q = Pow(a, e)  s = ReduceSum(q, axis)  r = "
               "Reciprocal(e)  y = Pow(s, r)");
  INFO(norm);
  const Imported imported = training_all(
      "(float[1] x) => (float y) <float[2,2] w = {0, 0, 3, 4}, int64[1] axis = {1}> {" + norm + "}");
  CHECK_THAT(difference(gradients(imported, {{"target", floats({2, 1}, {1, 0})}}).at("w"),
                        floats({2, 2}, {0, 0, 3, 4})),
             Equals(""));
}

TEST_CASE("a standard deviation has zero gradient where all elements are equal") {
  const Imported imported = training_all(R"((float[1] x) => (float y) <float[2,2] w = {5, 5, 1, 3}> {
    m = ReduceMean<axes = [1]>(w)  c = Sub(w, m)  q = Mul(c, c)  v = ReduceMean<axes = [1], keepdims = 0>(q)
    n = Constant<value = float {2}>()  d = Constant<value = float {1}>()  s = Mul(v, n)  u = Div(s, d)  y = Sqrt(u) })");
  CHECK_THAT(difference(gradients(imported, {{"target", floats({2}, {1, 0})}}).at("w"),
                        floats({2, 2}, {0, 0, -1, 1})),
             Equals(""));
}

TEST_CASE("the logarithm of a sum of exponentials does not overflow") {
  const std::string sum =
      GENERATE("a, b = Split<axis = 1>(x)  p = Exp(a)  q = Exp(b)  s = Add(p, q)",
               "e = Exp(x)  last = Constant<value = int64[1] {1}>()  s = ReduceSum(e, last)");
  INFO(sum);
  const Imported imported = import_model(save("(float[N,2] x) => (float y) {" + sum + " y = Log(s) }"), {});
  const Tensor x = floats({5, 2}, {200, 0, -1e9, -200, -infinity, -infinity, 0, 0, 1, 2});
  CHECK_THAT(
      difference(evaluate(imported, {{"x", x}}, 5).at("y"),
                 floats({5, 1}, {200, -200, -infinity, std::log(2), std::log(std::exp(1) + std::exp(2))})),
      Equals(""));
}

TEST_CASE("the logarithm of a sigmoid or a softmax does not overflow") {
  const std::string operand = GENERATE(
      "p = Sigmoid(x)", "n = Neg(x)  s = Sigmoid(n)  one = Constant<value = float {1}>()  p = Sub(one, s)",
      "z = Sub(x, x)  c = Concat<axis = 1>(x, z)  s = Softmax(c)  t = Transpose(s)  p, rest = Split(t)");
  INFO(operand);
  const Imported imported =
      import_model(save("(float[1,1] x) => (float y) {" + operand + " y = Log(p) }"), {});
  CHECK(evaluate(imported, {{"x", floats({1, 1}, {-200})}}).at("y") == floats({1, 1}, {-200}));
}

TEST_CASE("QuantizeLinear clamps before it casts") {
  const Imported imported = import_model(save(R"((float[3] x) => (float y)
    <float[3] w = {-500, 1, 500}, float step = {1}, int8 zero = {0}> {
    q = QuantizeLinear(w, step, zero)  d = DequantizeLinear(q, step, zero)  y = Add(x, d) })"),
                                         {});
  CHECK_THAT(imported.graph, contains(R"("op": "clamp")") && contains("-128, 127]"));
  CHECK(run_compiled(imported, {{"x", floats({3}, {0, 0, 0})}}).at("y") == floats({3}, {-128, 1, 127}));
}

}  // namespace
}  // namespace ingot::onnx_import::testing
