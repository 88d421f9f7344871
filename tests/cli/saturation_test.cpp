// The commands that stand in for `prepare` refuse the weights that it would.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {

TEST_CASE_METHOD(Sandbox, "run and bench refuse weights that saturate") {
  write("quantised.json", R"({
    "version": 1, "params": {"w": {"shape": [2]}},
    "nodes": {
      "plain": {"op": "cast", "args": ["w"], "dtype": "i8"},
      "meant": {"op": "cast", "args": [{"op": "clamp", "args": ["w", -128, 127]}], "dtype": "i8"}
    },
    "outputs": ["plain"], "entries": {"clipped": {"outputs": ["meant"]}}
  })");
  save("large.safetensors", {{"w", floats({2}, {1, 128})}});
  Words words = GENERATE(Words{"run"}, Words{"run", "--interpret"}, Words{"bench", "--seconds=0.001"});
  words.insert(words.end(), {"quantised.json", "--data", "large.safetensors"});
  expect(ingot(words), 1, {"error", "saturate", "'w'", "'plain'", "clamp"});
  words.emplace_back("--entry=clipped");
  expect(ingot(words), 0);
}

}  // namespace ingot::cli::test
