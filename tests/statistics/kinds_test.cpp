// Which state the reader takes for learned.
#include <string>

#include "compiler/reader/reader.hpp"
#include "tests/support/catch.hpp"

namespace ingot::test {
namespace {

// The names of the learned state, in a graph with these entries.
std::string learned(const std::string& entries) {
  const std::string text = R"({
    "version": 1,
    "inputs": {"x": {"shape": ["batch", 2]}},
    "params": {"w": {"shape": [2]}},
    "state": {"s": {"shape": [2]}, "rows": {"shape": ["batch", 2]}, "z": {"shape": [2], "dtype": "c64"}},
    "nodes": {
      "mode": {"op": "training"},
      "norm": {"op": "batch_norm", "args": ["x"]},
      "norm_loss": {"op": "sum", "args": ["norm"]},
      "y": {"op": "mul", "args": [{"op": "sub", "args": ["x", "s"]}, "w"]},
      "loss": {"op": "sum", "args": ["y"]},
      "seen": {"op": "mean", "args": ["x"], "axes": [0]},
      "gap": {"op": "sub", "args": ["seen", "s"]},
      "next": {"op": "fma", "args": ["gap", 0.1, "s"]},
      "chosen": {"op": "where", "args": ["mode", "next", "s"]},
      "rate": {"op": "mul", "args": [{"op": "cast", "args": ["mode"], "dtype": "f32"}, 0.1]},
      "blended": {"op": "fma", "args": ["s", {"op": "sub", "args": [1, "rate"]}, {"op": "mul", "args": ["seen", "rate"]}]},
      "averaged": {"op": "linear_combination", "args": ["s", "w"], "weights": [0.9, 0.1]},
      "zeros": {"op": "full", "shape": [2], "value": 0},
      "next_z": {"op": "where", "args": ["mode", {"op": "complex", "args": ["seen", "seen"]}, "z"]}
    }, )" + entries + '}';
  std::string names;
  for (const ir::Declaration& state : compiler::parse_graph(text, "kinds.json").state) {
    if (state.is_learned) names += (names.empty() ? "" : " ") + state.name;
  }
  return names;
}

TEST_CASE("batch norm's statistics are learned, wherever inference reads them") {
  const std::string both = "norm.running_mean norm.running_var";
  CHECK(learned(R"("outputs": ["norm"], "loss": "norm_loss")") == both);
  CHECK(learned(R"("outputs": ["norm"])") == both);
  CHECK(learned(R"("loss": "norm_loss")") == both);
  CHECK(learned(R"("outputs": ["x"], "loss": "norm_loss")").empty());
}

TEST_CASE("so is state that only the training mode changes") {
  CHECK(learned(R"("outputs": ["y"], "updates": {"s": "chosen"})") == "s");
  CHECK(learned(R"("outputs": ["y"], "updates": {"s": "blended"})") == "s");
  CHECK(learned(R"("outputs": ["z"], "updates": {"z": "next_z"})") == "z");
}

TEST_CASE("so is state that one entry trains and another only reads") {
  const std::string train = R"("train": {"loss": "loss", "updates": {"s": "next"}})";
  CHECK(learned(R"("outputs": ["y"], "entries": {)" + train + '}') == "s");
  CHECK(learned(R"("outputs": ["y"], "entries": {"reset": {"updates": {"s": "zeros"}}, )" + train + '}') ==
        "s");
  CHECK(learned(R"("outputs": ["y"], "loss": "loss", "entries": {"ema": {"updates": {"s": "averaged"}}})") ==
        "s");
}

TEST_CASE("memory is not learned") {
  const std::string step = R"("outputs": ["y"], "updates": {"s": "next"})";
  CHECK(learned(step + R"(, "loss": "loss")").empty());
  CHECK(learned(step + R"(, "entries": {"peek": {"outputs": ["s"]}})").empty());
  CHECK(learned(step + R"(, "entries": {"peek": {"outputs": ["s"]},
                                        "train": {"loss": "loss", "updates": {"s": "next"}}})")
            .empty());
  CHECK(learned(R"("outputs": ["rows"], "entries": {"train": {"loss": "loss", "updates": {"rows": "y"}}})")
            .empty());
  CHECK(learned(R"("outputs": ["y"], "loss": "loss")").empty());
}

}  // namespace
}  // namespace ingot::test
