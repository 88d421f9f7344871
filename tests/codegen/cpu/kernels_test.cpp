// How kernels and their calls become text.
#include <fmt/format.h>

#include "codegen/emit.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

TEST_CASE("inlined kernels are kept apart only where memory holds several types") {
  const auto barriers = [](const std::string& dtype) {
    const std::string text = fmt::format(
        "state w: f32[4,4]; u = cast(matmul(matmul(w, w), w), dtype={}); y = matmul(matmul(u, u), u)", dtype);
    return occurrences(codegen::emit(compiled(text)).source, "TypeBarrier");
  };
  CHECK(barriers("f32") == 0);
  CHECK(barriers("f64") > 0);
}

TEST_CASE("equal kernels are emitted once") {
  const auto definitions = [](int count) {
    return occurrences(codegen::emit(compiled(layers(count))).source, "const rt::Scope& scope");
  };
  REQUIRE(definitions(12) > 10);
  CHECK(definitions(24) == definitions(12));
}

TEST_CASE("a scan's source does not grow with its steps") {
  const auto statements = [](Index steps) {
    return occurrences(codegen::emit(compiled(recurrent(steps))).source, ";");
  };
  CHECK(statements(100'000) == statements(1'000));
}

TEST_CASE("only a small net has kernels of its own for one row") {
  const auto source = [](int width) {
    return codegen::emit(
               compiled(fmt::format("x: f32[batch,{0}]; w: f32[{0},{0}]; y = tanh(matmul(x, w))", width)))
        .source;
  };
  CHECK(occurrences(source(64), "only_row") == 1);
  CHECK(occurrences(source(512), "only_row") == 0);
}

}  // namespace
}  // namespace ingot::test
