// Dynamic axes other than the batch.
#include <cmath>

#include "tests/onnx/models.hpp"

namespace ingot::onnx_import::testing {
namespace {

Options with_dims(const compiler::DimOverrides& dims) {
  return with([&](Options& o) { o.dims = dims; });
}

std::string graph_with(const std::string& model, const compiler::DimOverrides& dims) {
  return import_model(save(model), with_dims(dims)).graph;
}

TEST_CASE("a range of sizes gives what each fixed size does") {
  const std::string body = GENERATE(
      // Sizes as shapes.
      "<int64[3] s = {0, 2, -1}> { y = Reshape(x, s) }",
      "{ s = Shape(x)  c = ConstantOfShape<value = float[1] {2}>(s)  m = ReduceMax<axes = [2]>(x)  e = "
      "Expand(m, s)  y = Mul(c, e) }",
      "<int64[2] one = {1, 1}> { s = Shape<start = 2>(x)  r = Concat<axis = 0>(one, s)  y = Tile(x, r) }",
      R"(<int64[1] two = {2}, int64[1] zero = {0}> {
        h = Shape<start = 2, end = 3>(x)  half = Div(h, two)  y = Slice(x, zero, half, two) })",
      R"(<int64[1] four = {4}, int64[7] none = {0, 0, 0, 0, 0, 0, 0}> {
        w = Shape<start = 3>(x)  n = Neg(w)  m = Mod(n, four)  p = Concat<axis = 0>(none, m)  y = Pad(x, p) })",
      R"(<float[2] factor = {1.5, 0.5}> {
        s = Shape<start = 2>(x)  f = Cast<to = 1>(s)  m = Mul(f, factor)  d = Floor(m)  i = Cast<to = 7>(d)
        y = ConstantOfShape(i) })",
      // Sizes as data.
      "{ s = Size(x)  f = Cast<to = 1>(s)  r = Sqrt(f)  y = Div(x, r) }", "{ y = Shape(x) }",
      "<int64[1] five = {5}> { s = Shape(x)  y = Min(s, five) }",
      R"(<int64 last = {3}, int64 back = {-2}, int64 zero = {0}, int64[1] one = {1}> {
        s = Shape(x)  w = Gather(s, last)  r = Range(w, zero, back)  c = Unsqueeze(r, one)  y = Sub(r, c) })",
      // Ops along an axis that varies.
      "<int64[1] a = {-1}, int64[1] b = {-9223372036854775807}, int64[1] s = {-2}> { y = Slice(x, a, b, a, "
      "s) }",
      "<int64 i = {-2}> { y = Gather<axis = 2>(x, i) }", "{ a, y = Split<axis = 3>(x) }",
      "<int64 axis = {2}> { y = CumSum<reverse = 1>(x, axis) }", "{ y = ReduceProd<axes = [3]>(x) }",
      "{ y = ArgMax<axis = 2, select_last_index = 1>(x) }", "{ y = Trilu(x) }",
      "{ i = ArgMax<axis = 2>(x)  g = GatherElements<axis = 2>(x, i)  n = Neg(g)  y = ScatterElements<axis = "
      "2>(x, i, n) }",
      R"(<int64[8] p = {0, 0, 2, 1, 0, 0, 1, 3}> { y = Pad<mode = "reflect">(x, p) })",
      "<float[2] w = {}, float[2] b = {}> { y = InstanceNormalization(x, w, b) }",
      // Windows.
      R"(<float[3,2,3,3] w = {}> { y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, w) })",
      "<float[3,2,3,3] w = {}> { y = Conv<pads = [0, 1, 1, 0], strides = [2, 3]>(x, w) }",
      "<float[2,3,4,3] w = {}> { y = ConvTranspose<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w) }",
      "{ y = MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(x) }",
      "{ y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], dilations = [2, 1]>(x) }",
      "{ y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>(x) }",
      "<float[4] s = {1, 1, 2, 3}> { y = Resize(x, , s) }",
      R"(<float[4] s = {1, 1, 0.5, 2}> { y = Resize<mode = "linear">(x, , s) })",
      R"(<int64[2] to = {5, 7}> { n = Shape<end = 2>(x)  s = Concat<axis = 0>(n, to)
        y = Resize<mode = "cubic", coordinate_transformation_mode = "align_corners">(x, , , s) })");
  INFO(body);
  const auto path = save("(float[N,2,H,W] x) => (float y) " + body);
  const Imported ranged = import_model(path, with_dims({{"H", {4, 9}}, {"W", {4, 12}}}));
  for (const auto& [n, h, w] : {std::array<Index, 3>{1, 4, 4}, {2, 7, 10}, {3, 6, 5}}) {
    INFO(h << " by " << w);
    Reals values;
    for (const Index i : iota(n * 2 * h * w)) values.push_back(std::cos(static_cast<double>(i * i)));
    const TensorMap inputs{{"x", floats({n, 2, h, w}, values)}};
    const Imported fixed = import_model(path, with_dims({{"N", {n, n}}, {"H", {h, h}}, {"W", {w, w}}}));
    ir::DimValues dims = n;
    dims.insert({{"H", h}, {"W", w}});
    CHECK_THAT(difference(evaluate(ranged, inputs, dims).at("y"), evaluate(fixed, inputs).at("y"), 1e-6),
               Catch::Matchers::Equals(""));
  }
}

TEST_CASE("an axis needs a range, a size or data") {
  const auto path = save("(float[N,T] x) => (float y) { y = Relu(x) }");
  CHECK_THAT(refusal(path), contains("input 'x'") && contains("--dim T=1:512"));
  CHECK_THAT(refusal(path, with_dims({{"t", {5, 5}}})), contains("no such dynamic axis; it has N, T"));
  const std::string name = GENERATE("T", "x.1");
  CHECK_THAT(import_model(path, with_dims({{name, {5, 5}}})).graph, contains(R"(["batch", 5])"));

  Options options = with([](Options& o) { o.data_shapes["x"] = {3, 7}; });
  CHECK_THAT(import_model(path, options).graph, contains(R"(["batch", 7])"));
  options.dims[name] = {2, 9};
  CHECK_THAT(import_model(path, options).graph, contains('"' + name + R"(": {"min": 2, "max": 9})"));
}

TEST_CASE("axes with a range each stay apart, unless an op needs them equal") {
  const std::string inputs = "(float[A,2] a, float[B,2] b) => (float y) ";
  const compiler::DimOverrides both{{"A", {1, 8}}, {"B", {3, 20}}};
  CHECK_THAT(graph_with(inputs + "{ y = Concat<axis = 0>(a, b) }", both),
             contains(R"(["A", 2])") && contains(R"(["B", 2])"));
  CHECK_THAT(graph_with(inputs + "{ y = Add(a, b) }", both),
             contains(R"("A": {"min": 3, "max": 8})") && !contains("\"B\""));
  CHECK_THAT(graph_with(inputs + "{ y = Concat<axis = 0>(a, b) }", {}),
             contains(R"("b": {"shape": ["batch", 2]})"));
  CHECK_THAT(refusal(save(inputs + "{ y = Add(a, b) }"), with_dims({{"A", {1, 2}}, {"B", {3, 4}}})),
             contains("f32[A,2]") && contains("f32[B,2]"));
}

TEST_CASE("what ops need of an axis comes before what its name says") {
  const auto mask_in = [](const std::string& body, const std::string& name) {
    const auto path = save("(float[1,past] old, float[1,tokens] x, float[1,M] mask) => (float y) " + body,
                           [&](auto& graph) {
                             graph.mutable_input(2)
                                 ->mutable_type()
                                 ->mutable_tensor_type()
                                 ->mutable_shape()
                                 ->mutable_dim(1)
                                 ->set_dim_param(name);
                           });
    return import_model(path, with_dims({{"past", {0, 9}}, {"tokens", {1, 4}}})).graph;
  };
  CHECK_THAT(mask_in("{ all = Concat<axis = 1>(old, x)  y = Mul(all, mask) }", "past + 1"),
             contains(R"([1, "past+tokens"])"));
  CHECK_THAT(mask_in(R"(<int64[2] zero = {0, 0}> {
    all = Concat<axis = 1>(old, x)  s = Shape(all)  y = Slice(mask, zero, s) })",
                     "past + 1"),
             contains(R"([1, "past+tokens"])"));
  CHECK_THAT(mask_in("{ y = Neg(mask) }", "2*tokens + past//2"), contains(R"([1, "past/2+tokens*2"])"));
  CHECK_THROWS_WITH(mask_in("{ y = Neg(mask) }", "all the (keys)"), contains("--dim all_the_keys_=1:512"));
}

TEST_CASE("data that broadcasts is not tied to another size") {
  const Options options = with([](Options& o) {
    o.dims["T"] = {1, 9};
    o.data_shapes = {{"x", {1, 5}}, {"bias", {1, 1}}};
  });
  CHECK_THAT(
      import_model(save("(float[1,T] x, float[1,U] bias) => (float y) { y = Add(x, bias) }"), options).graph,
      contains(R"("bias": {"shape": [1, 1]})"));
}

TEST_CASE("what holds for only some sizes is refused, with a remedy") {
  const auto [body, remedy] = GENERATE(table<std::string, std::string>({
      {"<int64[2] s = {1, -1}, int64[1] t = {6}> { r = ReduceMax<axes = [2]>(x)  y = Reshape(r, t) }",
       "--dim batch=6"},
      {"<float[5] w = {}> { y = Add(x, w) }", "--dim T=5"},
      {"<int64[3] s = {0, -1, 2}> { y = Reshape(x, s) }", "--dim T=8"},
      {"<int64[1] a = {0}, int64[1] b = {4}, int64[1] axis = {2}> { y = Slice(x, a, b, axis) }",
       "narrow the range"},
      {"{ y = MaxPool<kernel_shape = [3]>(x) }", "start its range higher"},
      {"{ y = Squeeze(x) }", "--dim batch=1"},
  }));
  CHECK_THAT(refusal(save("(float[N,1,T] x) => (float y) " + body), with_dims({{"T", {1, 8}}})),
             contains(remedy));
}

}  // namespace
}  // namespace ingot::onnx_import::testing
