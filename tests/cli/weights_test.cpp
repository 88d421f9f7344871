// Data with which a command would run another net than the user means.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

const Tensor one = floats({1}, {1});
const TensorMap params = {
    {"fc.weight", floats({1, 1}, {2})}, {"fc.bias", one}, {"norm.weight", one}, {"norm.bias", one}};
const TensorMap statistics = {{"norm.running_mean", one}, {"norm.running_var", floats({1}, {4})}};

TensorMap operator+(TensorMap a, TensorMap b) {
  a.merge(b);
  return a;
}

// "bare.json" is a layer with batch norm. "normed.json" is the same, and names the weights "own".
struct Normed : Sandbox {
  Normed() {
    const std::string rest = R"("version": 1, "inputs": {"x": {"shape": ["batch", 1]}},
      "nodes": {"fc": {"op": "dense", "args": ["x"], "size": 1}, "norm": {"op": "batch_norm", "args": ["fc"], "eps": 0},
                "loss": {"op": "sum", "args": ["norm"]}},
      "outputs": ["norm"], "loss": "loss", "entries": {"raw": {"outputs": ["fc"]}}})";
    write("bare.json", '{' + rest);
    write("normed.json", R"({"weights": "own", )" + rest);
    save("own", params + statistics);
    save("x", {{"x", floats({2, 1}, {1, 2})}});
  }
};

Finished run(const std::string& graph, TensorMap tensors, const Words& more = {}) {
  save("data", std::move(tensors));
  Words words = {"run", graph, "--interpret", "--data", "x", "data"};
  words.insert(words.end(), more.begin(), more.end());
  return ingot(words);
}

const Words right_answer = {"[[2],\n   [3]]"};
const Words both_statistics = {"'norm.running_mean', 'norm.running_var'"};

}  // namespace

TEST_CASE_METHOD(Normed, "inference needs the running statistics") {
  expect(run("bare.json", params + statistics), 0, right_answer);
  expect(run("bare.json", params), 1, both_statistics);
  expect(ingot({"bench", "bare.json", "--data", "data"}), 1, both_statistics);
  expect(run("bare.json", params, {"--mode", "train"}), 0);
  expect(run("bare.json", params, {"--entry", "raw"}), 0);
  expect(ingot({"bench", "bare.json", "--seconds", "0.001"}), 0);

  save("own", params);
  expect(run("normed.json", {}), 1, both_statistics);
  expect(run("normed.json", statistics), 0, right_answer);
  expect(ingot({"compile", "normed.json", "-o", "out", "--embed-weights"}), 1, both_statistics);
}

TEST_CASE_METHOD(Normed, "a whole new net does not borrow the old one's statistics") {
  expect(run("normed.json", params), 1, {both_statistics[0], "put that file first"});
  expect(ingot({"run", "normed.json", "--interpret", "--data", "own", "data", "x"}), 0, right_answer);
  expect(run("normed.json", {{"norm.bias", one}}), 0, right_answer);
}

TEST_CASE_METHOD(Normed, "weights under other names are refused") {
  expect(run("normed.json", {{"module.fc.bias", one}, {"module.norm.bias", one}}), 1,
         {"data: error: 'module.fc.bias', 'module.norm.bias'", "'fc.bias', 'norm.bias'"});
  expect(ingot({"bench", "bare.json", "--data", "data"}), 1, {"'module.fc.bias'"});
  expect(run("normed.json", {{"bias", one}}), 1, {"'bias'", "'fc.bias'"});
  expect(run("normed.json", {{"norm.bias", one}, {"norm.gamma", one}}), 1, {"'norm.gamma'", "'norm.weight'"});
}

TEST_CASE_METHOD(Normed, "other unused tensors are ignored") {
  expect(run("normed.json", {{"notes", one}, {"rfc.bias", one}}), 0, right_answer);
  expect(run("normed.json", params + statistics + TensorMap{{"ema.fc.bias", one}}), 0, right_answer);
  const TensorMap own_kinds = {{"grad.fc.bias", one},
                               {"next.norm.running_mean", one},
                               {"ingot/adamw/optimiser/first_moment/fc.bias", one},
                               {"norm.num_batches_tracked", one}};
  expect(run("normed.json", own_kinds + TensorMap{{"norm.bias", one}}), 0, right_answer);
}

TEST_CASE_METHOD(Normed, "the graph must have the NAME of NAME=FILE") {
  fs::copy(INGOT_SOURCE_DIR "/tests/runtime/training/data/rows.npy", "rows.npy");
  expect(run("normed.json", {}, {"fc.bais=rows.npy"}), 1, {"'fc.bais'", "did you mean 'fc.bias'?"});
}

TEST_CASE_METHOD(Normed, "a checkpoint of a newer version is refused") {
  REQUIRE(write_safetensors("own", TensorFile{params + statistics, {{"ingot.checkpoint", "2"}}}));
  expect(run("bare.json", {}, {"own"}), 1, {"format version '2'"});
  expect(run("normed.json", {}), 1, {"format version '2'"});
  expect(ingot({"compile", "normed.json", "-o", "out", "--embed-weights"}), 1, {"format version '2'"});
}

TEST_CASE_METHOD(Normed, "an index stands for its shards") {
  save("first", params);
  save("second", statistics);
  write("own", R"({"weight_map": {"fc.weight": "first", "fc.bias": "first", "norm.weight": "first",
    "norm.bias": "first", "norm.running_mean": "second", "norm.running_var": "second"}})");
  expect(run("normed.json", {}), 0, right_answer);
  expect(run("bare.json", {}, {"own"}), 0, right_answer);
  expect(run("bare.json", {}, {"own", "-o", "second"}), 1, {"would replace the input"});
  expect(ingot({"compile", "normed.json", "-o", "out", "--embed-weights", "--depfile", "rule"}), 0);
  CHECK(read("rule").find("/second") != std::string::npos);
  fs::remove("second");
  expect(run("normed.json", {}), 1, {"own", "shard 'second'"});
}

TEST_CASE_METHOD(Normed, "results do not replace a read-only file") {
  write("kept", "earlier");
  fs::permissions("kept", fs::perms::owner_read);
  expect(run("normed.json", {}, {"-o", "kept"}), 1, {"read-only"});
  CHECK(read("kept") == "earlier");
}

}  // namespace ingot::cli::test
