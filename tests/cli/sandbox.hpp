// An empty working folder in which a test calls the built `ingot` as a user would.
#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "compiler/cli/native/process.hpp"
#include "ingot/tensor_file.hpp"
#include "tests/support/catch.hpp"

namespace ingot::cli::test {

namespace fs = std::filesystem;

// y = x·w, with an index input, a loss, state and a second entry.
inline constexpr std::string_view net = R"({
  "version": 1, "name": "net", "max_batch": 4,
  "inputs": {"x": {"shape": ["batch", 2], "grad": true}, "pick": {"shape": ["batch", 1], "dtype": "i32"}},
  "params": {"w": {"shape": [2, 3]}},
  "state": {"calls": {"shape": [], "init": 5}},
  "nodes": {
    "y": {"op": "matmul", "args": ["x", "w"]},
    "picked": {"op": "take_along_axis", "args": ["y", "pick"]},
    "loss": {"op": "sum", "args": ["picked"]},
    "more": {"op": "add", "args": ["calls", 1]},
    "noise": {"op": "rand", "shape": [3]}
  },
  "outputs": ["y"], "loss": "loss", "updates": {"calls": "more"},
  "entries": {"draw": {"outputs": ["noise"]}}
})";

template <class T>
Tensor tensor(DType dtype, std::vector<Index> shape, std::initializer_list<T> values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {dtype, std::move(shape), {bytes.begin(), bytes.end()}};
}

inline Tensor floats(std::vector<Index> shape, std::initializer_list<float> values) {
  return tensor(DType::f32, std::move(shape), values);
}

inline void write(const fs::path& path, std::string_view text) {
  std::ofstream(path, std::ios::binary) << text;
}

inline std::string read(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

inline void save(const fs::path& path, TensorMap tensors) {
  const TensorFile file{std::move(tensors), {}};
  REQUIRE(write_safetensors(path, file));
}

inline TensorMap load(const fs::path& path) {
  TensorFile file;
  REQUIRE(read_safetensors(path, file));
  return file.tensors;
}

inline Finished ingot(const Words& arguments, const Words& environment = {}) {
  Words command = {"env"};
  command.insert(command.end(), environment.begin(), environment.end());
  command.emplace_back(INGOT_PROGRAM);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_process(command, Errors::captured);
}

inline void expect(const Finished& call, int status, const Words& said = {}) {
  INFO(call.output);
  REQUIRE(call.status == status);
  for (const std::string& text : said) {
    INFO("expected: " << text);
    CHECK(call.output.find(text) != std::string::npos);
  }
}

class Sandbox {
 public:
  Sandbox() {
    REQUIRE(mkdtemp(folder_.data()) != nullptr);
    fs::current_path(folder_);
    write("net.json", net);
    save("w.safetensors", {{"w", floats({2, 3}, {1, 2, 3, 4, 5, 6})}});
    save("x.safetensors", {{"x", floats({2, 2}, {1, 0, 1, 2})}});
    save("pick.safetensors", {{"pick", tensor(DType::i32, {2, 1}, {0, 2})}});
  }
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() {
    fs::current_path(before_);
    fs::remove_all(folder_);
  }

 private:
  fs::path before_ = fs::current_path();
  std::string folder_ = (fs::temp_directory_path() / "ingot cli XXXXXX").string();
};

}  // namespace ingot::cli::test
