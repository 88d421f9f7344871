// `run` and `bench`: their data, their results and their cache.
#include <future>

#include "compiler/cli/native/cache.hpp"
#include "compiler/cli/random_inputs.hpp"
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

Finished run(const Words& more, const Words& environment = {}) {
  Words words = {"run", "net.json", "--data", "w.safetensors", "x.safetensors"};
  words.insert(words.end(), more.begin(), more.end());
  return ingot(words, environment);
}

Finished interpret_with(TensorMap tensors, const std::string& mode = "infer") {
  save("more.safetensors", std::move(tensors));
  return run({"more.safetensors", "--interpret", "--mode", mode});
}

double json_number(const std::string& json, const std::string& key) {
  return std::stod(json.substr(json.find('"' + key + "\": ") + key.size() + 4));
}

}  // namespace

TEST_CASE_METHOD(Sandbox, "each mode gives its results, compiled or interpreted") {
  const std::string way = GENERATE("--interpret", "--threads=2");
  TensorMap expected = {{"y", floats({2, 3}, {1, 2, 3, 9, 12, 15})}, {"next.calls", floats({}, {6})}};
  expect(run({"-o", "out", way}), 0);
  CHECK(load("out") == expected);

  expect(run({"--mode", "train", way}), 1, {"input 'pick' has no value", "i32[batch,1]"});
  expected["loss"] = floats({}, {16});
  expected["grad.w"] = floats({2, 3}, {1, 0, 1, 0, 0, 2});
  expected["grad.x"] = floats({2, 2}, {1, 4, 3, 6});
  for (const char* mode : {"train", "fused"}) {
    expect(run({"pick.safetensors", "-o", "out", "--mode", mode, way}), 0);
    CHECK(load("out") == expected);
  }

  save("bad.safetensors", {{"pick", tensor(DType::i32, {2, 1}, {0, 3})}});
  expect(run({"bad.safetensors", "-o", "out", "--mode", "train", way}), 1,
         {"net.json: error: node 'picked'"});
  CHECK(load("out") == expected);
}

TEST_CASE_METHOD(Sandbox, "an entry and a seed reach the generated code") {
  const Finished compiled = run({"--entry", "draw", "--seed", "7"});
  expect(compiled, 0, {"noise: f32[3]"});
  CHECK(run({"--entry", "draw", "--seed", "7", "--interpret"}).output == compiled.output);
  CHECK(run({"--entry", "draw", "--seed", "8"}).output != compiled.output);
  expect(run({"--entry", "draw", "--mode", "train"}), 1, {"no 'loss'"});
}

TEST_CASE_METHOD(Sandbox, "data is checked against the declarations") {
  expect(interpret_with({{"w", floats({3, 2}, {1, 2, 3, 4, 5, 6})}}), 1,
         {"more.safetensors: error: parameter 'w' is f32[3,2]", "f32[2,3]", "transposed"});
  expect(interpret_with({{"x", floats({2}, {1, 2})}}), 1, {"first axis of 1"});
  expect(interpret_with({{"x", floats({0, 2}, {})}}), 1, {"batch of 0"});
  expect(interpret_with({{"x", floats({5, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9})}}), 1, {"batch of 5", "is 4"});
  expect(interpret_with({{"x", tensor(DType::i32, {1, 2}, {1, 2})}}), 1, {"must hold f32, but it holds i32"});
  expect(interpret_with({{"pick", tensor(DType::i32, {1, 1}, {0})}}, "train"), 1, {"1 row, but 'x' has 2"});
  expect(interpret_with({{"pick", tensor<std::int64_t>(DType::i64, {2, 1}, {0, 1LL << 32})}}, "train"), 1,
         {"4294967296"});
  expect(ingot({"run", "net.json", "--data", "x.safetensors"}), 1, {"parameter 'w' has no value"});
  expect(run({"-o", "w.safetensors"}), 1, {"would replace the input"});
}

TEST_CASE_METHOD(Sandbox, "NumPy's files and its 64-bit defaults work") {
  const std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (1, 2), }\n";
  const std::array row = {0.5, 0.0};
  write("row.npy", std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header +
                       std::string(reinterpret_cast<const char*>(row.data()), sizeof row));
  expect(run({"x=row.npy", "--interpret"}), 0, {"y: f32[1,3]\n  [[0.5, 1"});
  expect(interpret_with({{"pick", tensor<std::int64_t>(DType::i64, {2, 1}, {0, 2})}}, "train"), 0, {"16"});
}

TEST_CASE_METHOD(Sandbox, "data comes before the graph's weights") {
  fs::create_directory("model");
  write("model/net.json", R"({"weights": "saved", )" + std::string(net.substr(1)));
  save("model/saved", {{"w", floats({2, 3}, {0, 0, 0, 0, 0, 0})}, {"calls", floats({}, {40})}});
  expect(ingot({"run", "model/net.json", "--interpret", "-o", "out", "--data", "x.safetensors",
                "w.safetensors"}),
         0);
  CHECK(load("out") ==
        TensorMap{{"y", floats({2, 3}, {1, 2, 3, 9, 12, 15})}, {"next.calls", floats({}, {41})}});
}

TEST_CASE_METHOD(Sandbox, "bench makes up what is missing, and takes the first rows of the rest") {
  const Finished call = ingot({"bench", "net.json", "--mode", "fused", "--seconds", "0.01", "--json"});
  expect(call, 0, {R"("batch": 4)"});
  CHECK(json_number(call.output, "min_us") > 0);
  CHECK(json_number(call.output, "min_us") <= json_number(call.output, "median_us"));
  CHECK(json_number(call.output, "p999_us") <= json_number(call.output, "max_us"));

  save("late.safetensors", {{"pick", tensor(DType::i32, {2, 1}, {0, 99})}});
  const auto bench = [](const char* batch) {
    return ingot(
        {"bench", "net.json", "--mode=fused", "--seconds=0.01", "--data=late.safetensors", "--batch", batch});
  };
  expect(bench("1"), 0, {"batch 1", "99.9th percentile", "worst"});
  expect(bench("2"), 1, {"node 'picked'"});
  expect(bench("3"), 1, {"2 rows, too few"});
}

TEST_CASE_METHOD(Sandbox, "a profile names each kernel's nodes, and counts a loop's steps") {
  write("loop.json", R"({
    "version": 1, "inputs": {"h": {"shape": [8, 64]}, "xs": {"shape": [8, 50, 64]}},
    "functions": {"cell": {"args": ["h", "x"], "result": ["next"], "nodes": {
      "say \"mix\"": {"op": "dense", "args": [{"op": "mul", "args": ["h", "x"]}], "size": 64, "bias": false},
      "next": {"op": "identity", "args": ["say \"mix\""]}}}},
    "nodes": {"loop": {"op": "scan", "args": ["h", "xs"], "function": "cell"}}, "outputs": ["loop.next"]})");
  expect(ingot({"bench", "loop.json", "--profile", "--seconds=0.01"}), 0,
         {"GFLOP/s", " x50", R"(loop.say "mix":dense)", "outside kernels"});

  const Finished call = ingot({"bench", "loop.json", "--profile", "--seconds=0.05", "--json"});
  expect(call, 0, {R"(loop.say \"mix\":dense)"});
  const std::string product = call.output.substr(call.output.find(R"("kernel": "product)"));
  CHECK(json_number(product, "flops") == 50 * 2 * 8 * 64 * 64);
  CHECK(json_number(product, "share") > 0);
  CHECK(json_number(product, "share") <= 1);
}

TEST_CASE("an index's range is traced back from its checks") {
  const ir::Module module = compiler::parse_graph(R"({
    "version": 1,
    "inputs": {"table": {"shape": [10, 4]}, "both": {"shape": [2], "dtype": "i64"},
               "shifted": {"shape": [2], "dtype": "i32"}, "divisor": {"shape": [2], "dtype": "i32"},
               "free": {"shape": [2], "dtype": "i32"}},
    "nodes": {"a": {"op": "cross_entropy", "args": [{"op": "gather", "args": ["table", "both"]}, "both"]},
              "b": {"op": "multi_hot", "args": [{"op": "add", "args": ["shifted", 3]}], "size": 20},
              "c": {"op": "div", "args": ["free", "divisor"]}},
    "outputs": ["a", "b", "c"]})",
                                                  "ranges.json");
  const auto ranges = valid_ranges(module.entries[0].graph);
  CHECK(ranges.at("both") == Range{0, 3});
  CHECK(ranges.at("shifted") == Range{-4, 16});
  CHECK(ranges.at("divisor") == Range{.low = 1});
  CHECK(ranges.at("free") == Range{});
}

TEST_CASE_METHOD(Sandbox, "the compiler and its flags come from the environment, as words") {
  expect(run({}, {"CXX=./absent"}), 1, {"cannot run './absent'", "--interpret"});
  expect(run({}, {"INGOT_CXXFLAGS=-fno-such-flag;touch $(touch proof)"}), 1, {"-fno-such-flag;touch"});
  CHECK_FALSE(fs::exists("proof"));
}

TEST_CASE_METHOD(Sandbox, "a cache that others can write to is refused") {
  fs::create_directory("open");
  fs::permissions("open", fs::perms::all);
  expect(run({}, {"INGOT_CACHE_DIR=open"}), 1, {"others can write"});
  CHECK(fs::is_empty("open"));
}

TEST_CASE_METHOD(Sandbox, "the cache fills each key once, also for callers at the same time") {
  std::atomic<int> fills = 0;
  const auto get = [&](const char* key) { return cached(".", key, 2, [&](const fs::path&) { ++fills; }); };
  std::array<std::future<fs::path>, 8> calls;
  for (auto& call : calls) call = std::async(std::launch::async, get, "a");
  for (auto& call : calls) CHECK(call.get() == get("a"));
  CHECK(fills == 1);

  CHECK_THROWS(cached(".", "b", 2, [](const fs::path&) { throw std::runtime_error("interrupted"); }));
  get("b");
  CHECK(fills == 2);

  const fs::path old = get("a");
  const auto yesterday = fs::last_write_time(old) - std::chrono::hours(24);
  fs::last_write_time(old, yesterday);
  fs::last_write_time("net.json", yesterday);
  get("c");
  CHECK_FALSE(fs::exists(old));
  CHECK(fs::exists("net.json"));
}

}  // namespace ingot::cli::test
