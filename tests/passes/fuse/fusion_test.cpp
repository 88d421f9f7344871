// What fusion promises, seen in the Program.
#include "ir/program/footprint.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

using ir::Program;

TEST_CASE("row-wise composites are one kernel each, also when written from primitives") {
  const std::string value = GENERATE(
      "y = softmax(x)", "y = log_softmax(x, gt(x, 0))", "y = layer_norm(x, gain, bias)",
      "y = rms_norm(x, gain)", "y = gelu(x)", "y = gelu_tanh(x)", "y = cross_entropy(x, label)",
      "e = exp(sub(x, max(x, axes=[1], keepdims=true))); y = div(e, sum(e, axes=[1], keepdims=true))",
      "c = sub(x, mean(x, axes=[1], keepdims=true)); v = mean(mul(c, c), axes=[1], keepdims=true);"
      "y = add(mul(div(c, sqrt(add(v, 1e-5))), gain), bias)",
      "y = mul(mul(x, rsqrt(add(mean(square(x), axes=[1], keepdims=true), 1e-6))), gain)",
      "y = mul(mul(0.5, x), add(1, tanh(mul(0.79788, add(x, mul(0.044715, pow(x, 3)))))))",
      "y = sub(logsumexp(x, axes=[1]), sum(mul(x, target), axes=[1]))");
  const std::string text =
      "x: f32[batch,40]; target: f32[batch,40]; label: i32[batch]; gain: f32[40]; bias: f32[40];" + value;
  const Program program = inference(text);
  INFO(value << '\n' << to_string(program, program.functions[1]));
  CHECK(kernel_count(program.functions[1]) == 1);
  CHECK(kernel_count(inference(text, without("fuse-kernels")).functions[1]) > 1);
}

TEST_CASE("a bias and an activation join their product, which reads its operands through views") {
  const std::string value = GENERATE("d = dense(x, size=32); y = gelu(d)",
                                     "y = matmul(slice(x, start=60, stop=-1000, step=-2), transpose(w))");
  CAPTURE(value);
  CHECK(kernel_count(inference("x: f32[batch,64]; w: f32[20,31];" + value).functions[1]) == 1);
}

TEST_CASE("an output that follows from a stored value takes no workspace") {
  const std::string shared = GENERATE("s = div(i, j)", "s = cast(exp(matmul(x, w)), dtype=i8)");
  const Program program = inference("i: i8[batch,64]; j: i8[batch,64]; x: f32[batch,8]; w: f32[8,64];" +
                                    shared + "; y1 = cast(s, dtype=f32); y2 = mul(s, j)");
  INFO(to_string(program, program.functions[1]));
  CHECK(kernel_count(program.functions[1]) == 3);
  CHECK(program.functions[1].workspace_bytes == 256 * 64);
}

TEST_CASE("what depends on parameters alone is done in prepare, or before the tiles") {
  const std::string text = R"(
    i: i32[batch,4]; w: f32[64,16]; shared: f32[8,16];
    y = matmul(multi_hot(i, size=64), exp(add(w, tile(shared, reps=[8,1])))); loss = sum_squares(y))";
  for (const Program& program : programs(text)) {
    for (const ir::Statement& statement : program.functions.back().body) {
      if (statement.as<ir::TileLoop>() == nullptr && program.functions.back().kind != ir::Function::infer)
        continue;
      for (const ir::BufferId id : ir::Footprint(statement).all())
        CHECK(program.buffers[id].name != "shared");
    }
  }
}

TEST_CASE("rows that are gathered from state are kept for backward, and not all of the state") {
  for (const Program& program :
       programs("i: i32[2]; w: f32[2,4]; state s: f32[5000,4]; y = mul(gather(s, i), w); loss = sum(y)"))
    CHECK(program.functions.back().workspace_bytes < 4096);
}

}  // namespace
}  // namespace ingot::test
