// What ONNX's own cases leave out: the dynamic batch, parameters, options and bad files.
#include <fmt/core.h>

#include <cmath>
#include <fstream>

#include "compiler/onnx/known.hpp"
#include "compiler/onnx/model.hpp"
#include "tests/onnx/models.hpp"
#include "tests/onnx/support.hpp"
#include "tests/support/catch.hpp"

namespace ingot::onnx_import::testing {
namespace {

namespace fs = std::filesystem;
namespace proto = ONNX_NAMESPACE;

TEST_CASE("a dynamic batch gives what a fixed one does, wherever the model moves it") {
  const std::string body = GENERATE(
      // Merged with the next axis, for a matrix product.
      R"(<int64[2] rows = {-1, 6}, float[6,6] w = {}> {
        m = Reshape(x, rows)  p = Gemm<transB = 1>(m, w)  s = Shape(x)  y = Reshape(p, s) })",
      // Second, and merged with the heads, as nn.MultiheadAttention has it.
      R"(<int64[3] heads = {4, -1, 3}, int64[2] rows = {-1, 6}, int64[3] back = {4, -1, 6}, float[6] b = {}> {
        t = Transpose<perm = [1, 0, 2]>(x)  h = Reshape(t, heads)
        q = Transpose<perm = [1, 0, 2]>(h)  k = Transpose<perm = [1, 2, 0]>(h)
        s = MatMul(q, k)  a = Softmax(s)  o = MatMul(a, q)  u = Transpose<perm = [1, 0, 2]>(o)
        m = Reshape(u, rows)  c = Add(m, b)  r = Reshape(c, back)  y = Transpose<perm = [1, 0, 2]>(r) })",
      // Last, in the columns of a product, and under a broadcast.
      R"(<float[4,5,6] w = {}, float[4,5,1] b = {}> {
        t = Transpose<perm = [1, 2, 0]>(x)  p = MatMul(w, t)  s = Mul(p, b)  y = Transpose<perm = [2, 1, 0]>(s) })",
      // In the shape of a token that is put before each example.
      R"(<float[1,1,6] token = {}, int64[2] rest = {1, -1}, int64[3] ones = {1, 1, 1}, int64 free = {-1}> {
        n = Shape<end = 1>(x)  s = Concat<axis = 0>(n, rest)  f = Equal(s, free)  t = Where(f, ones, s)
        e = Expand(token, t)  y = Concat<axis = 1>(e, x) })",
      // As a number, and reduced while merged.
      R"(<int64[2] rows = {-1, 6}, int64[1] first = {0}> {
        m = Reshape(x, rows)  n = Shape<end = 1>(m)  c = Cast<to = 1>(n)  s = ReduceSum(m, first)
        mean = Div(s, c)  y = Sub(x, mean) })",
      // Merged with frames, under windows.
      R"(<int64[3] frames = {-1, 1, 6}, int64[2] rows = {-1, 16}, float[2,1,3] w = {}> {
        f = Reshape(x, frames)  c = Conv(f, w)  p = MaxPool<kernel_shape = [2], strides = [2]>(c)
        y = Reshape(p, rows) })",
      // In indices.
      R"(<float[3,6,2] table = {}> { i = ArgMax<axis = 2, keepdims = 0>(x)  g = Gather<axis = 1>(table, i)
        y = Transpose<perm = [1, 0, 2, 3]>(g) })",
      R"({ y = Einsum<equation = "bif,bjf->bji">(x, x) })",
      // Contracted, joined, indexed and counted.
      "{ f = Flatten(x)  t = Transpose(f)  y = MatMul(t, f) }",
      "{ f = Flatten(x)  t = Transpose(f)  y = MatMul(f, t) }", "{ y = Concat<axis = 0>(x, x) }",
      "{ y = Transpose(x) }", "<int64 i = {-1}> { y = Gather(x, i) }",
      "<int64[2] s = {-1, 4}> { t = Transpose(x)  y = Reshape(t, s) }",
      "<int64 zero = {0}, int64 one = {1}> { s = Shape(x)  n = Gather(s, zero)  y = Range(zero, n, one) }",
      // In a recurrent layer's states.
      R"(<float[2,8,6] w = {}, float[2,8,2] r = {}, float[2,16] b = {}> {
        t = Transpose<perm = [1, 0, 2]>(x)
        o, h, c = LSTM<direction = "bidirectional", hidden_size = 2>(t, w, r, b)
        s = Add(o, c)  y = Transpose<perm = [2, 0, 1, 3]>(s) })");
  INFO(body);
  const fs::path path = save("(float[N,4,6] x) => (float y) " + body);
  const Imported dynamic = import_model(path, {});
  CHECK_THAT(dynamic.graph, contains(R"("x": {"shape": ["batch", 4, 6]})"));
  for (const Index batch : {1, 3}) {
    Reals values;
    for (const Index i : iota(batch * 24)) values.push_back(std::cos(static_cast<double>(i * i)));
    const TensorMap inputs{{"x", floats({batch, 4, 6}, values)}};
    const Imported fixed = import_model(path, with([&](Options& o) { o.dims["N"] = {batch, batch}; }));
    CHECK_THAT(difference(evaluate(dynamic, inputs, batch).at("y"), evaluate(fixed, inputs).at("y")),
               Catch::Matchers::Equals(""));
  }
}

TEST_CASE("a batch that is flattened for a layer stays on the first axis") {
  const auto imported = import_model(save(R"((float[N,4,6] x) => (float y)
    <int64[2] rows = {-1, 6}, float[6,6] w = {}, float[6] b = {}> {
    m = Reshape(x, rows)  p = Gemm(m, w, b)  r = Relu(p)  s = Shape(x)  y = Reshape(r, s) })"),
                                     {});
  CHECK_THAT(imported.graph, !contains("reshape"));
}

TEST_CASE("a batch that is moved and merged for attention stays on the first axis") {
  const auto imported = import_model(
      save(R"((float[N,4,6] x) => (float y) <int64[3] heads = {4, -1, 3}, int64[3] back = {4, -1, 6}> {
    t = Transpose<perm = [1, 0, 2]>(x)  h = Reshape(t, heads)  q = Transpose<perm = [1, 0, 2]>(h)
    k = Transpose<perm = [1, 2, 0]>(h)  s = MatMul(q, k)  a = Softmax(s)  o = MatMul(a, q)
    u = Transpose<perm = [1, 0, 2]>(o)  r = Reshape(u, back)  y = Transpose<perm = [1, 0, 2]>(r) })"),
      {});
  CHECK_THAT(imported.graph, !contains("batch*") && !contains(R"(, "batch")"));
}

TEST_CASE("shape arithmetic leaves no nodes") {
  const auto imported =
      import_model(save(R"((float[N,4,6] x) => (float y) <int64[1] two = {2}, int64[1] free = {-1}> {
    n = Shape<end = 1>(x)  m = Mul(n, two)  k = Div(m, two)  s = Concat<axis = 0>(k, free)  y = Reshape(x, s) })"),
                   {});
  CHECK(imported.graph == R"({
  "version": 1,
  "name": "model",
  "inputs": {
    "x": {"shape": ["batch", 4, 6]}
  },
  "nodes": {
    "y": {"op": "reshape", "args": ["x"], "shape": ["batch", 24]}
  },
  "outputs": ["y"]
}
)");
}

TEST_CASE("a loss compares the first output with a target") {
  const fs::path path = save("(float[N,2] x) => (float y) { y = Neg(x) }");
  const auto loss = [&](Loss kind, const Tensor& target) {
    const Imported imported = import_model(path, with([&](Options& o) { o.loss = kind; }));
    return element(
               evaluate(imported, {{"x", floats({2, 2}, {0, 0, 1, 2})}, {"target", target}}, 2).at("loss"), 0)
        .real;
  };
  CHECK(loss(Loss::mse, floats({2, 2}, {1, 0, 0, 0})) == Approx(1.5));
  CHECK(loss(Loss::cross_entropy, tensor_of(DType::i64, {2}, {Scalar::of(0), Scalar::of(1)})) ==
        Approx((std::log(2) + std::log(1 + std::exp(1))) / 2));
}

TEST_CASE("sequence lengths stop a recurrent layer") {
  const auto imported = import_model(save(R"((float[3,2,1] x) => (float y, float h)
    <float[1,1,1] one = {1}, float[1,2] zero = {0, 0}, int32[2] lengths = {3, 2}> {
    y, h = RNN<direction = "reverse", activations = ["Relu"]>(x, one, one, zero, lengths) })"),
                                     {});
  const TensorMap results = evaluate(imported, {{"x", floats({3, 2, 1}, {1, 10, 2, 20, 3, 30})}});
  CHECK(results.at("y") == floats({3, 1, 2, 1}, {6, 30, 5, 20, 3, 0}));
  CHECK(results.at("h") == floats({1, 2, 1}, {6, 30}));
}

TEST_CASE("everything unsupported is listed at once, and nothing twice") {
  const fs::path path = save(R"((float[4] x) => (float y) <int64[2] pads = {1, 1}> {
    a = Odd(x)  b = Relu(a)  c = Elu<beta = 1.0>(b)  d = Pad<mode = "mirror">(x, pads)  e = NonZero(c)  f = Odd(e)  y = Add(d, f) })");
  CHECK(refusal(path) ==
        fmt::format("{0}: error: node 'a' (Odd): this op is not supported (and so for 1 more)\n"
                    "{0}: error: node 'c' (Elu): attribute 'beta' is not supported\n"
                    "{0}: error: node 'd' (Pad): attribute mode='mirror' is not supported\n"
                    "{0}: error: node 'e' (NonZero): the size of its result depends on the data; "
                    "cut the model before it, as with --output 'c'",
                    path.string()));
}

TEST_CASE("names stay text") {
  const std::string name = "a\"b\\\n// é";
  const fs::path path = save("(float[1] x) => (float y) { y = Neg(x) }", [&](proto::GraphProto& graph) {
    graph.mutable_node(0)->set_output(0, name);
    graph.mutable_output(0)->set_name(name);
  });
  CHECK(evaluate(import_model(path, {}), {{"x", floats({1}, {2})}}).at(name) == floats({1}, {-2}));
}

TEST_CASE("external data is read from the model's folder alone") {
  const fs::path folder = scratch_folder() / "external";
  fs::remove_all(folder);
  fs::create_directory(folder);
  const float numbers[] = {1, 2, 3};
  for (const fs::path& place : {folder, scratch_folder()}) {
    std::ofstream(place / "data", std::ios::binary)
        .write(reinterpret_cast<const char*>(numbers), sizeof numbers);
  }
  fs::create_symlink(scratch_folder() / "data", folder / "link");
  const auto model = [&](const std::string& location, const std::string& offset = "4") {
    const auto make_external = [&](proto::GraphProto& graph) {
      auto& tensor = *graph.mutable_initializer(0);
      tensor.clear_float_data();
      tensor.set_data_location(proto::TensorProto::EXTERNAL);
      for (const auto& [key, value] : {std::pair{"location", location}, {"offset", offset}}) {
        auto& entry = *tensor.add_external_data();
        entry.set_key(key);
        entry.set_value(value);
      }
    };
    return save("(float[2] x) => (float y) <float[2] w = {}> { y = Add(x, w) }", make_external, folder);
  };
  const Imported imported = import_model(model("data"), {});
  CHECK(imported.weights.at("w") == floats({2}, {2, 3}));
  CHECK(imported.files_read == std::vector{folder / "model.onnx", fs::canonical(folder / "data")});
  for (const fs::path& outside : {fs::path("../data"), scratch_folder() / "data", fs::path("link")}) {
    CHECK_THAT(refusal(model(outside.string())),
               contains("tensor 'w'") && contains("outside the model's folder"));
  }
  CHECK_THAT(refusal(model("data", "8")), contains("cut short"));
  CHECK_THAT(refusal(model("missing")), contains("cannot read its external data 'missing'"));
}

TEST_CASE("a damaged model is refused with its cause") {
  const auto [graph, cause] = GENERATE(table<std::string, std::string>({
      {"(float[2] x) => (float y) { y = Add(x, z) }", "nothing defines 'z'"},
      {"(float[2] x) => (float y) { y = Add(x, z)  z = Neg(y) }", "it is computed from itself"},
      {"(float[2] x) => (float y) { y = Neg(x)  y = Abs(x) }", "the name 'y' is given to two values"},
      {"(float[2] x) => (float y) { y = Add(x) }", "input 1 is missing"},
      {"(float[2] x) => (float y) { y = Softmax<axis = 1>(x) }", "axis 1 is out of range for rank 1"},
      {"(float[2] x) => (float y) <float[4000000000] w = {1}> { y = Add(x, w) }", "holds 1 values"},
      {"(float[4000000000,4000000000] x) => (float y) { y = Neg(x) }", "too many elements"},
      {"(float[2] x) => (float y) <int64[2] p = {0, 4000000000}> { y = Pad<mode = \"edge\">(x, p) }",
       "2147483647 along an axis"},
      {"(float[1,2,2] x) => (float y) { y = LRN<size = 65536>(x) }", "more than 4096 elements"},
      {"(float[2] x, int64[1] s) => (float y) { y = Reshape(x, s) }", "input 's' must be a constant"},
  }));
  CHECK_THAT(refusal(save(graph)), contains(cause));
}

TEST_CASE("a file that is no model is refused") {
  const fs::path path = save("(float[2] x) => (float y) { y = Neg(x) }");
  fs::resize_file(path, fs::file_size(path) / 2);
  CHECK_THAT(refusal(path), contains("cut short"));
  fs::resize_file(path, 0);
  CHECK_THAT(refusal(path), contains("holds no graph"));
  CHECK_THAT(refusal(scratch_folder() / "absent.onnx"), contains("absent.onnx: error: cannot read"));
}

}  // namespace
}  // namespace ingot::onnx_import::testing
