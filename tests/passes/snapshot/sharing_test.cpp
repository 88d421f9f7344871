// What the snapshot holds, and what `prepare` holds beside it.
#include <fmt/format.h>

#include "compiler/reader/reader.hpp"
#include "ir/program/footprint.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

constexpr Index square_bytes = Index{64} * 64 * 4;

// Two entries, which multiply by the given expressions of the square matrices `v` and `w`.
ir::Compiled two_products(std::string_view first, std::string_view second) {
  const std::string text = fmt::format(R"({{"version": 1,
    "inputs": {{"one": {{"shape": [1, 64]}}, "many": {{"shape": ["batch", 64]}}}},
    "params": {{"v": {{"shape": [64, 64]}}, "w": {{"shape": [64, 64]}}}},
    "nodes": {{"a": {{"op": "matmul", "args": ["one", {}]}}, "b": {{"op": "matmul", "args": ["many", {}]}}}},
    "outputs": ["a"], "entries": {{"second": {{"outputs": ["b"]}}}}}})",
                                       first, second);
  return compiler::compile(compiler::parse_graph(text, "graph.json")).compiled;
}

TEST_CASE("entries share the prepared values that are equal, and only those") {
  const auto matrices = [](std::string_view first, std::string_view second) {
    return two_products(first, second).preparation.snapshot_bytes / square_bytes;
  };
  const std::string_view doubled = R"({"op": "tanh", "args": [{"op": "mul", "args": ["w", 2]}]})";
  CHECK(matrices(R"("w")", R"("w")") == 1);
  CHECK(matrices(doubled, doubled) == 1);
  CHECK(kernel_count(two_products(doubled, doubled).preparation.functions[0]) == 2);

  CHECK(matrices(R"("w")", R"("v")") == 2);
  CHECK(matrices(R"("w")", R"({"op": "transpose", "args": ["w"]})") == 2);
  CHECK(matrices(doubled, R"({"op": "tanh", "args": [{"op": "mul", "args": ["w", 3]}]})") == 2);
  CHECK(matrices(doubled, R"({"op": "sin", "args": [{"op": "mul", "args": ["w", 2]}]})") == 2);
  CHECK(matrices(R"({"op": "sub", "args": ["v", "w"]})", R"({"op": "sub", "args": ["w", "v"]})") == 2);
}

TEST_CASE("temporaries are not in the snapshot, and one matrix's go before the next one's come") {
  const auto preparation = [](int count) {
    std::string text = "x: f32[batch,64]; h0 = identity(x); gain: f32[1];";
    for (int i = 1; i <= count; ++i) {
      text += fmt::format("w{0}: f32[64,64]; h{0} = tanh(matmul(h{1}, softmax(mul(w{0}, gain))));", i, i - 1);
    }
    return compiled(text + fmt::format("y = identity(h{})", count)).preparation;
  };
  CHECK(preparation(6).snapshot_bytes == 6 * square_bytes);
  CHECK(preparation(1).temporary_bytes >= square_bytes);
  CHECK(preparation(6).temporary_bytes == preparation(1).temporary_bytes);
}

TEST_CASE("the largest parameter is prepared first") {
  const ir::Program program = compiled(R"(x: f32[batch,16]; small: f32[16,16]; large: f32[16,512];
    y = matmul(tanh(matmul(x, small)), large))")
                                  .preparation;
  CHECK(program.buffer_of(program.functions[0].body[0].as<ir::Kernel>()->ports[0]).name == "large");
}

TEST_CASE("indices that prepare has checked lie at the snapshot's start") {
  const ir::Program program = compiled(R"(x: f32[batch,64]; w: f32[64,64]; order: f32[16];
    y = gather(matmul(x, w), cast(order, dtype=i32), axis=1))")
                                  .preparation;
  CHECK(program.index_bytes == 16 * 4);
  CHECK(program.snapshot_bytes == program.index_bytes + square_bytes);
}

}  // namespace
}  // namespace ingot::test
