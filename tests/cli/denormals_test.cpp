// The evaluator stands in for generated code, so it must flush denormals too.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {

TEST_CASE_METHOD(Sandbox, "run takes denormals for zero, compiled or interpreted") {
  write("tiny.json", R"({
    "version": 1, "inputs": {"x": {"shape": [3]}, "down": {"shape": [3]}},
    "nodes": {
      "product": {"op": "mul", "args": ["x", "down"]},
      "signs": {"op": "sign", "args": ["product"]}
    },
    "outputs": ["signs"]
  })");
  // A denormal result, a denormal operand, and neither.
  save("tiny", {{"x", floats({3}, {1e-10F, 1e-40F, 1e-7F})}, {"down", floats({3}, {1e-30F, 1e30F, 1e-30F})}});
  Words words = GENERATE(Words{"run"}, Words{"run", "--interpret"});
  words.insert(words.end(), {"tiny.json", "--data", "tiny", "-o", "out"});
  expect(ingot(words), 0);
  CHECK(load("out").at("signs") == floats({3}, {0, 0, 1}));
}

}  // namespace ingot::cli::test
