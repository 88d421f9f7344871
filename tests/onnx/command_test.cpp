// The commands on an ONNX model, called as a user would.
#include "tests/cli/sandbox.hpp"
#include "tests/onnx/models.hpp"

namespace ingot::cli::test {
namespace {

void write_model(const std::string& graph) { onnx_import::testing::save(graph, {}, "."); }

void write_layer(const std::string& weights) {
  write_model("(float[1,2] x) => (float y) <float[2,1] w = {" + weights +
              "}, float[2] centre = {1, 2}> { c = Sub(x, centre)  y = MatMul(c, w) }");
}

Finished import_layer(const Words& options = {}) {
  Words words{"import", "model.onnx", "-o", "model.json"};
  words.insert(words.end(), options.begin(), options.end());
  return ingot(words);
}

TEST_CASE_METHOD(Sandbox, "import replaces its own unchanged files") {
  write_layer("1, 2");
  expect(import_layer(), 0);
  write_layer("3, 4");
  expect(import_layer({"--max-batch", "7"}), 0);
  CHECK(load("model.safetensors").at("w") == floats({2, 1}, {3, 4}));
  CHECK(read("model.json").find(R"("max_batch": 7)") != std::string::npos);

  save("model.safetensors", load("model.safetensors"));  // the same tensors, from another program
  expect(import_layer(), 0);
}

TEST_CASE_METHOD(Sandbox, "import keeps the user's files, unless it is forced") {
  write_layer("1, 2");
  expect(import_layer(), 0);
  std::string at_risk = "model.safetensors";
  std::string other = "model.json";
  SECTION("weights of their own") { save(at_risk, {{"mine", floats({1}, {5})}}); }
  SECTION("a file that holds no tensors") { write(at_risk, "notes"); }
  SECTION("imported weights, changed in place") {
    std::string bytes = read(at_risk);
    bytes.back() ^= 1;
    write(at_risk, bytes);
  }
  SECTION("an edited graph") {
    std::swap(at_risk, other);
    write(at_risk, read(at_risk) + "// mine\n");
  }
  SECTION("a graph of their own") {
    std::swap(at_risk, other);
    write(at_risk, net);
  }
  fs::remove(other);
  const std::string before = read(at_risk);
  expect(import_layer(), 1, {at_risk, "--force"});
  CHECK(read(at_risk) == before);
  CHECK_FALSE(fs::exists(other));
  expect(import_layer({"--force"}), 0);
  CHECK(read(at_risk) != before);
}

TEST_CASE_METHOD(Sandbox, "import and check list what is trained") {
  write_layer("1, 2");
  expect(import_layer({"--loss", "mse", "--freeze", "centre"}), 0, {"trained\n  w  f32[2,1]\n"});
  expect(ingot({"check", "model.json"}), 0, {"trained\n  w  f32[2,1]\n"});
  expect(import_layer(), 0, {"trainable\n  w ", "unless --train names them\n  centre "});
}

TEST_CASE_METHOD(Sandbox, "data overrides an input's default, also one that sets a shape") {
  write_model(R"((float[2,2] x, int64 row, float power, int64[2] shape) => (float y)
    <int64 row = {0}, float power = {2}, int64[2] shape = {1, 2}> {
    g = Gather(x, row)  p = Pow(g, power)  y = Reshape(p, shape) })");
  const auto run = [](const std::string& file) {
    expect(ingot({"run", "model.onnx", "--data", "x.safetensors", file, "-o", "out"}), 0);
    return load("out").at("y");
  };
  CHECK(run("x.safetensors") == floats({1, 2}, {1, 0}));
  save("given", {{"row", tensor<Index>(DType::i64, {}, {1})},
                 {"power", floats({}, {3})},
                 {"shape", tensor(DType::i32, {2}, {2, 1})}});
  const Tensor y = run("given");
  CHECK(onnx_import::testing::difference(y, floats({2, 1}, {1, 8})).empty());
}

}  // namespace
}  // namespace ingot::cli::test
