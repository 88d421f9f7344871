// What packing, placement, tiling and prefetching promise.
#include <fmt/format.h>

#include "codegen/emit.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

using ir::Kernel;
using ir::Program;

TEST_CASE(
    "a table's gradient is packed, once for all its readers, if the batch is large or the table strided") {
  const auto unpackings = [](const std::string& net, Index max_batch) {
    const Program program = fused_training("i: i32[batch,4]; j: i32[batch,4];" + net, {}, max_batch);
    return count_kernels<ir::cpu::UnpackTable>(program.functions[0].body);
  };
  const std::string sides =
      "y = mul(matmul(multi_hot(i, size=64), t), matmul(multi_hot(j, size=64), t)); loss = sum(y)";
  CHECK(unpackings("t: f32[64,16];" + sides, 1024) == 1);
  CHECK(unpackings("t: f32[64,16];" + sides, 16) == 0);
  CHECK(unpackings("w: f32[16,64]; t = transpose(w);" + sides, 16) == 1);
}

TEST_CASE("with tiles, the workspace of a sparse net does not grow with the batch") {
  const auto bytes = [](Index max_batch, const passes::Options& options = {}) {
    return fused_training(perspective_net(), options, max_batch).functions[0].workspace_bytes;
  };
  CHECK(bytes(163'840) == bytes(16'384));
  CHECK(bytes(163'840, without("tile-batch")) > 5 * bytes(163'840));
}

TEST_CASE("results that do not wait for a row's last reduction are stored in its sweep") {
  const auto own_sweeps = [](const std::string& text) {
    return occurrences(codegen::emit(compiled("x: f32[batch,40]; e = exp(x);" + text)).source, "row.each");
  };
  CHECK(own_sweeps("s = sum(e, axes=[1], keepdims=true); y = concat(e, s)") == 0);
  CHECK(own_sweeps("y = div(e, sum(e, axes=[1], keepdims=true))") > 0);
}

TEST_CASE("a scan fetches its sequences ahead, unless their steps are very short or very long") {
  const auto prefetches = [](Index width) {
    const std::string text = fmt::format(R"(
      h: f32[batch,{0}]; xs: f32[batch,100,{0}];
      def cell(carry, x) -> more {{ more = tanh(add(carry, x)); }}
      run = scan(h, xs, function=cell, carries=1, sequences=1); y = neg(run.more))",
                                         width);
    return occurrences(codegen::emit(compiled(text, {}, 4)).source, "prefetch_step");
  };
  CHECK(prefetches(32) == 1);
  CHECK(prefetches(1) == 0);
  CHECK(prefetches(1024) == 0);
}

TEST_CASE("a carry that is kept for backward is never copied") {
  const Program program = fused_training(recurrent(100), without("tile-batch"));
  INFO(to_string(program, program.functions[0]));
  const auto forward = std::ranges::find_if(program.functions[0].body,
                                            [](const ir::Statement& s) { return s.as<ir::StepLoop>(); });
  REQUIRE(forward != program.functions[0].body.end());
  for_each_kernel(forward->body, [](const Kernel& kernel) { CHECK(purpose(kernel) != "copy"); });
}

}  // namespace
}  // namespace ingot::test
