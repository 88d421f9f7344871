// What the commands tell the author of an integer net with accumulators.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

std::string squaring(const std::string& bound) {
  return R"({"version": 1, "inputs": {"x": {"shape": [4], "dtype": "i16"}}, "outputs": ["squared", "unknown"], "nodes": {
    "unknown": {"op": "square", "args": ["x"]},
    "squared": {"op": "square", "args": [{"op": "clamp", "args": ["x", 0, )" +
         bound + "]}]}}}";
}

constexpr std::string_view sparse_net = R"({
  "version": 1,
  "inputs": {"plain": {"shape": ["batch", 3], "dtype": "i16"}, "moved": {"shape": ["batch", 3], "dtype": "i32"},
             "weighed": {"shape": ["batch", 3], "dtype": "i32"}, "values": {"shape": ["batch", 3]}},
  "params": {"w": {"shape": [50, 4]}},
  "nodes": {
    "a": {"op": "matmul", "args": [{"op": "multi_hot", "args": ["plain"], "size": 50}, "w"]},
    "b": {"op": "matmul", "args": [{"op": "multi_hot", "args": [{"op": "add", "args": ["moved", 1]}], "size": 50}, "w"]},
    "c": {"op": "matmul", "args": [{"op": "multi_hot", "args": ["weighed", "values"], "size": 50}, "w"]}
  },
  "outputs": ["a", "b", "c"], "entries": {"without": {"outputs": ["c"]}}
})";

}  // namespace

TEST_CASE_METHOD(Sandbox, "check warns of a product that its clamps let wrap, and of no other") {
  write("net.json", squaring("255"));
  expect(ingot({"check", "net.json"}), 0,
         {"net.json:3:", "warning", "'squared' can wrap", "[0, 255]", "32767"});
  write("net.json", squaring("181"));
  CHECK(ingot({"check", "net.json"}).output.find("warning") == std::string::npos);
}

TEST_CASE_METHOD(Sandbox,
                 "explain says why an input has no accumulator, and bench times those that have one") {
  write("net.json", sparse_net);
  expect(ingot({"explain", "net.json"}), 0,
         {"accumulators", "the indices of 'b' are computed", "'c' has values"});
  expect(ingot({"bench", "net.json", "--incremental", "--seconds=0.001", "--profile"}), 0,
         {"incremental, batch 1"});
  expect(ingot({"bench", "net.json", "--incremental", "--entry=without"}), 1,
         {"accumulator", "'weighed'", "has values"});
}

}  // namespace ingot::cli::test
