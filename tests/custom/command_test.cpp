// Custom ops through the `ingot` program.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

void write_graph(std::string_view header) {
  write("ops.hpp", header);
  write("custom.json",
        R"({"version": 1, "includes": ["ops.hpp"], "inputs": {"x": {"shape": ["batch", 2], "grad": true}},
    "nodes": {"y": {"op": "custom", "args": ["x"], "function": "f"}, "loss": {"op": "sum", "args": ["y"]}},
    "outputs": ["y"], "loss": "loss"})");
}

TEST_CASE_METHOD(Sandbox, "compile takes -I and -D, lists the headers, and verifies its source") {
  fs::create_directory("include");
  write("include/gain.hpp", "constexpr float gain = GAIN;");
  write_graph("#include <gain.hpp>\nfloat f(float x) { return x * gain; }");
  expect(ingot({"compile", "custom.json", "-o", "out", "-I", "include", "-DGAIN=1.375F", "--depfile", "out/d",
                "--verify"}),
         0);
  CHECK(read("out/custom.cpp").find("1.375") != std::string::npos);
  for (const std::string file : {"/custom.json", "/ops.hpp", "/include/gain.hpp"}) {
    CHECK(read("out/d").find(file) != std::string::npos);
  }
  expect(ingot({"check", "custom.json", "-I", "include"}), 1,
         {"custom.json:2:", "node 'y'", "gain.hpp:1:24: ", "'GAIN'"});
}

TEST_CASE_METHOD(Sandbox,
                 "generated code neither fails nor spoils the gradient in an arm that is not taken") {
  write_graph("float f(float x) { return x > 0 ? (8 / int(x)) / x : 3 * x; }");
  for (const std::string mode : {"train", "fused"}) {
    expect(ingot({"run", "custom.json", "--data", "x.safetensors", "--mode", mode, "-o", "out.safetensors"}),
           0);
    const TensorMap results = load("out.safetensors");
    CHECK(results.at("y") == floats({2, 2}, {8, 0, 8, 2}));
    CHECK(results.at("grad.x") == floats({2, 2}, {-8, 3, -8, -1}));
  }
  save("half.safetensors", {{"x", floats({1, 2}, {1, 0.5F})}});
  expect(ingot({"run", "custom.json", "--data", "half.safetensors", "--mode", "train"}), 1,
         {"node 'y'", "division by zero at ops.hpp:1"});
}

TEST_CASE_METHOD(Sandbox, "an exp that overflows spoils neither the value nor the gradient") {
  // Each is x for large x, and 0 for very negative x.
  const std::string body =
      GENERATE("return x * std::tanh(std::log1p(std::exp(x)));", "return std::log(1 + std::exp(x));",
               "return std::log(std::exp(x) + 1.0);", "return x / (1 + std::exp(-x));",
               "return x * (std::exp(2 * x) / (1.0 + std::exp(2 * x)));",
               "float e = std::exp(x); return x < -20 ? e : std::log1p(e);",
               "float root = std::sqrt(x); return x > 0 ? root * root : 0;");
  CAPTURE(body);
  write_graph("#include <cmath>\nfloat f(float x) { " + body + " }");
  save("far", {{"x", floats({1, 2}, {100, -100})}});
  expect(ingot({"run", "custom.json", "--data", "far", "--mode", "fused", "-o", "out"}), 0);
  const TensorMap results = load("out");
  for (const auto& [name, at_100] : {std::pair{"y", 100.0}, {"grad.x", 1.0}}) {
    CHECK(results.at(name).values<float>()[0] == Approx(at_100));
    CHECK(results.at(name).values<float>()[1] == Approx(0).margin(1e-30));
  }
}

}  // namespace
}  // namespace ingot::cli::test
