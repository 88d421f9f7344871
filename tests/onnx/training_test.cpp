// What --loss trains. trained/record.py made the exports, and PyTorch's gradients for them.
#include <fmt/core.h>

#include <cmath>

#include "compiler/onnx/json_text.hpp"
#include "tests/onnx/models.hpp"

namespace ingot::onnx_import::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Catch::Matchers::Equals;

fs::path exported(const std::string& name) {
  return INGOT_SOURCE_DIR "/tests/onnx/trained/" + name + ".onnx";
}

Options training(const Words& freeze = {}, const Words& train = {}, Loss loss = Loss::mse) {
  return with([&](Options& o) {
    o.loss = loss;
    o.freeze = freeze;
    o.train = train;
  });
}

// The names of the parameters that have a gradient, in order.
std::string trained(const fs::path& path, const Options& options = training()) {
  const Imported imported = import_model(path, options);
  Words names;
  for (const auto& [name, tensor] : imported.weights) {
    const std::size_t start = imported.graph.find(json(name) + ": {");
    const std::string line = imported.graph.substr(start, imported.graph.find('\n', start) - start);
    if (is_float(tensor.dtype) && line.find(R"("grad": false)") == std::string::npos) names.push_back(name);
  }
  return joined(names, " ");
}

TEST_CASE("an export trains its module's parameters, with PyTorch's gradients") {
  const auto [name, count] = GENERATE(table<std::string, std::size_t>({
      {"encoder.unoptimised", 24},
      {"encoder.opset14", 24},
      {"linear.optimised", 4},
      {"lstm.unoptimised", 4},
      {"lstm.unfolded", 4},
      {"conv_norm.unoptimised", 4},
      {"conv_norm.unfolded", 4},
      {"late_norm.unoptimised", 4},
      {"group_norm.unoptimised", 5},
      {"group_norm.unfolded", 5},
      {"words.unoptimised", 1},
      {"words.unfolded", 1},
      {"plain.unoptimised", 3},
      {"gain.unoptimised", 3},
      {"exp.unoptimised", 3},
      {"restart.unoptimised", 9},
      {"norms.unfolded", 2},
  }));
  INFO(name);
  TensorFile recorded;
  REQUIRE(read_safetensors(exported(name).replace_extension().replace_extension(".safetensors"), recorded));
  const Words also = name.starts_with("norms") ? Words{"step"} : Words{};
  const TensorMap found = gradients(import_model(exported(name), training({}, also)), recorded.tensors);
  CHECK(found.size() == count);
  for (const auto& [parameter, gradient] : found) {
    INFO(parameter);
    CHECK_THAT(difference(gradient, recorded.tensors.at("grad." + parameter), 1e-5), Equals(""));
  }
}

TEST_CASE("a parameter that the optimiser has spoilt is refused, but only with a loss") {
  const auto [name, parameter] = GENERATE(table<std::string, std::string>({
      {"encoder", "'layers.1.norm2.weight'"},             // merged
      {"encoder", "'layers.0.self_attn.out_proj.bias'"},  // dropped, as zeros
      {"gain", "'gain'"},                                 // dropped, as a factor of one
      {"late_norm", "'2.weight'"},                        // merged with the running variance
      {"conv_norm", "'1.weight'"},
      {"lstm", "'rnn.weight_hh_l0'"},
      {"group_norm", "'1.bias'"},
      {"exp", "'mix'"},  // folded by one op that is no transpose
      {"words", "'table.weight'"},
  }));
  const fs::path path = exported(name + ".optimised");
  CHECK_THAT(refusal(path, training()), contains(parameter) && contains("optimize=False"));
  CHECK(refusal(path) == "accepted");
}

TEST_CASE("freezing settles a spoilt parameter, but not the one that it went into") {
  CHECK(trained(exported("exp.optimised"), training({"mix"})) == "fc.bias fc.weight");
  CHECK(trained(exported("late_norm.optimised"), training({"2.*"})) == "0.bias 0.weight");
  CHECK_THAT(refusal(exported("conv_norm.optimised"), training({"1.*"})), contains("'0.weight'"));
  CHECK_THAT(refusal(exported("encoder.optimised"), training({"*"}, {"layers.0.linear1.weight"})),
             contains("'layers.0.linear1.weight'"));
}

TEST_CASE("the exporter's own numbers are constants, also where the module has no tensors") {
  const Imported imported = import_model(exported("bare.optimised"), training());
  CHECK(imported.weights.empty());
  const TensorMap data{{"x", floats({1}, {200})}, {"target", floats({1}, {0})}};
  CHECK(evaluate(imported, data).at("y") == floats({1}, {-200}));
}

TEST_CASE("a pattern must reach a tensor that the file has") {
  CHECK_THAT(refusal(exported("words.unoptimised"), training({"table.*"})),
             contains("'table.weight'") && contains("tied"));
  CHECK_THAT(refusal(exported("words.unoptimised"), training({}, {"tail.*"})),
             contains("--train 'tail.*' matches no"));
  CHECK_THAT(refusal(exported("words.unoptimised"), training({"tail.*"})),
             contains("--freeze 'tail.*' matches no"));
}

TEST_CASE("copies that constant folding made are refused") {
  CHECK_THAT(refusal(exported("encoder.folded"), training()), contains("do_constant_folding=False"));
  CHECK(trained(exported("encoder.folded"), training({"*"}, {"layers.1.norm2.*"})) ==
        "layers.1.norm2.bias layers.1.norm2.weight");
}

TEST_CASE("--train wins over --freeze, and leaves buffers alone unless it names just those") {
  const fs::path path = exported(GENERATE("conv_norm.unoptimised", "conv_norm.unfolded"));
  CHECK(trained(path, training({"*"}, {"1.*"})) == "1.bias 1.weight");
  CHECK(trained(path, training({"0.*"}, {"1.running_mean"})) == "1.bias 1.running_mean 1.weight");
}

TEST_CASE("without marks, what layers read is trained, and the rest must be named") {
  const fs::path path = save(R"((float[3,2] x, int64[3] i) => (float y)
    <float[2] gain = {}, float[2] shift = {}, float[2] mean = {}, float[2] variance = {1, 2}, float[4] w = {1, 0, 0, 1},
     float[2] b = {}, float[5,2] table = {}, float[1] low = {-1}, float[1] step = {0.1}, float[2] centre = {},
     float heat = {2}, float[3,2] places = {}, float[3] unused = {}, int64[2] square = {2, 2}> {
    q = QuantizeLinear(x, step)  d = DequantizeLinear(q, step)  c = Sub(d, centre)
    n = BatchNormalization(c, gain, shift, mean, variance)
    same = Identity(w)  r = Reshape(same, square)  t = Transpose(r)  p = MatMul(n, t)  a = Add(b, p)
    e = Gather(table, i)  s = Sum(a, e, places)  h = Mul(s, heat)  y = Clip(h, low) })");
  CHECK_THAT(refusal(path, training()),
             contains("train 'centre', 'heat', 'places', which") && contains("--train or --freeze"));
  CHECK(trained(path, {}) == "b gain shift table w");
  CHECK(trained(path, training({"centre", "heat", "pl*"})) == "b gain shift table w");
  CHECK(trained(path, training({}, {"*"})) == "b centre gain heat places shift table w");
}

TEST_CASE("a parameter that only ops without a gradient read is refused") {
  const std::string rounding =
      GENERATE("v = Round(w)", "v = Sign(w)", "q = QuantizeLinear(w, step)  v = DequantizeLinear(q, step)",
               "g = Greater(w, step)  v = Cast<to = 1>(g)");
  const auto model = [&](const std::string& end) {
    return save(
        fmt::format("(float[3,2] x) => (float y) <float[2,2] w = {{}}, float step = {{0.1}}> {{ {} {} }}",
                    rounding, end));
  };
  const fs::path path = model("y = MatMul(x, v)");
  CHECK_THAT(refusal(path, training({"step"}, {"w"})), contains("'w' only through ops without a gradient"));
  CHECK(refusal(path, training({"*"})) == "accepted");
  CHECK(refusal(path, training({}, {"w"}, Loss::none)) == "accepted");
  CHECK(trained(model("s = Add(v, w)  y = MatMul(x, s)"), training({"step"}, {"w"})) == "w");
}

TEST_CASE("cross entropy takes the scores behind a final softmax") {
  const std::string body = GENERATE(
      "{ y = Softmax(x) }", "{ y = LogSoftmax(x) }", "{ l = LogSoftmax(x)  y = Exp(l) }",
      "{ s = Softmax(x)  y = Log(s) }",
      "<int64[1] last = {2}> { e = Exp(x)  s = ReduceSum(e, last)  y = Div(e, s) }",
      "{ t = Transpose<perm = [0, 2, 1]>(x)  s = Softmax<axis = 1>(t)  y = Transpose<perm = [0, 2, 1]>(s) }",
      "<int64[2] rows = {-1, 2}> { m = Reshape(x, rows)  s = Softmax(m)  d = Shape(x)  r = Reshape(s, d)  y "
      "= Identity(r) }",
      "{ s = Softmax(x)  a, b = Split<axis = 1>(s)  y = Concat<axis = 1>(a, b) }");
  INFO(body);
  const Imported imported =
      import_model(save("(float[N,2,2] x) => (float y) " + body), training({}, {}, Loss::cross_entropy));
  const TensorMap data{{"x", floats({1, 2, 2}, {0, 200, 1, 1})}, {"target", indices({1, 2}, {0, 1})}};
  CHECK(element(evaluate(imported, data).at("loss"), 0).real == Approx((200 + std::log(2)) / 2));
}

TEST_CASE("cross entropy refuses a final softmax along another axis") {
  const std::string body =
      GENERATE("{ y = Softmax<axis = 1>(x) }", "{ s = LogSoftmax(x)  y = Transpose<perm = [0, 2, 1]>(s) }",
               "{ s = Softmax(x)  y = Flatten(s) }");
  CHECK_THAT(refusal(save("(float[N,2,2] x) => (float y) " + body), training({}, {}, Loss::cross_entropy)),
             contains("classes last"));
}

}  // namespace
}  // namespace ingot::onnx_import::testing
