// Graphs past the limits in docs/limits.md, and long ones within them. CTest runs these under a memory cap.
#include "ir/limits.hpp"

#include <fmt/format.h>

#include "compiler/reader/reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"

namespace ingot::test {
namespace {

void check_refused(const std::string& json, const std::string& words) {
  std::string message = "accepted";
  try {
    compiler::parse_graph(json, "graph.json");
  } catch (const ir::Error& error) {
    message = error.what();
  }
  INFO(message);
  CHECK(message.find(words) != std::string::npos);
}

// Functions that each call the one before twice, down to 2^depth copies of `leaf`.
std::string tower(const std::string& leaf, int depth, const std::string& name = "half") {
  std::string text =
      fmt::format("x: f32[batch,4]; y = call(x, function=f{}); def f0(x) -> r {{ r = {}; }}", depth, leaf);
  for (int i = 1; i <= depth; ++i) {
    text += fmt::format(
        "def f{0}(x) -> r {{ {2} = call(x, function=f{1}); b = call({2}.r, function=f{1}); r = neg(b.r); }}",
        i, i - 1, name);
  }
  return json_of(text);
}

TEST_CASE("a few functions that would expand without end are refused", "[.limits]") {
  check_refused(tower("neg(x)", 40), "limit of 500000 nodes");
}

}  // namespace
}  // namespace ingot::test
