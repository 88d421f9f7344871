// Wrong calls, messages, and the commands that run nothing.
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/text.hpp"
#include "passes/manager.hpp"
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {

TEST_CASE("every command's help has an example") {
  for (const std::string command :
       {"init", "compile", "check", "run", "bench", "explain", "opt", "import", "ops", "passes"}) {
    expect(ingot({"--help"}), 0, {"  " + command});
    expect(ingot({command, "--help"}), 0, {"Example:\n  ingot " + command});
  }
}

TEST_CASE_METHOD(Sandbox, "a wrong call exits with 2 and says how to mend it") {
  expect(ingot({}), 2, {"Usage"});
  expect(ingot({"complie", "net.json"}), 2, {"did you mean 'compile'?"});
  expect(ingot({"compile", "net.json"}), 2, {"--output", "ingot compile --help"});
  expect(ingot({"run", "net.json", "--thread", "2"}), 2, {"did you mean '--threads'?"});
  expect(ingot({"run", "net.json", "--threads", "0"}), 2, {"--threads", "from 1"});
  expect(ingot({"run", "net.json", "--seed", "-1"}), 2, {"--seed"});
  expect(ingot({"run", "net.json", "--mode", "trian"}), 2, {"did you mean 'train'?"});
  expect(ingot({"check", "net.json", "extra"}), 2, {"unexpected argument 'extra'"});
  expect(ingot({"check", "net.json", "--max-batch", "8"}), 2, {".onnx"});
  const std::string pass((*std::ranges::find_if(passes::all_passes(), &passes::Pass::is_optional))->name);
  expect(ingot({"explain", "net.json", "--disable-pass", pass + 'x'}), 2, {"did you mean '" + pass + "'?"});
}

TEST_CASE_METHOD(Sandbox, "an error shows its line, with a caret under the right character") {
  write("a.json", "{\r\n\t\"é\": oops\r\n}");
  CHECK(render(ir::Error("bad\nnote: more", {"a.json", 2, 8}), false) ==
        "a.json:2:8: error: bad\n"
        "    2 |  \"é\": oops\n"
        "      |       ^\n"
        "note: more\n");
  CHECK(render(ir::Error("bad"), true) == "\x1b[1mingot:\x1b[0m \x1b[1;31merror:\x1b[0m bad\n");

  write("long.json", std::string(5000, ' ') + "here" + std::string(5000, ' '));
  const std::string text = render(ir::Error("bad", {"long.json", 1, 5001}), false);
  CHECK(text.size() < 400);
  const auto column_of = [&](const char* mark) {
    return text.find(mark) - text.rfind('\n', text.find(mark));
  };
  CHECK(column_of("here") == column_of("^"));
}

TEST_CASE_METHOD(Sandbox, "names cannot steer a terminal") {
  CHECK(printable("é\x1b[2J\xc2\x9b\xff\n") == R"(é\x1b[2J\xc2\x9b\xff\x0a)");
  write("bad.json", R"({"version": 1, "outputs": ["a\u001b[2J\nb"]})");
  expect(ingot({"check", "bad.json"}), 1, {"bad.json:1:", R"(a\x1b[2J\x0ab)", "^"});
  write("good.json", R"({"version": 1, "inputs": {"\u001b[2J": {"shape": [1]}}, "outputs": ["\u001b[2J"]})");
  for (const char* command : {"check", "explain"}) {
    const Finished call = ingot({command, "good.json"});
    expect(call, 0, {R"(\x1b[2J)"});
    CHECK(call.output.find('\x1b') == std::string::npos);
  }
}

TEST_CASE_METHOD(Sandbox, "init makes an identifier of the folder's name, and replaces nothing") {
  expect(ingot({"init", "deep/2 \"nets\"/"}), 0, {"n2_nets.json"});
  expect(ingot({"check", "deep/2 \"nets\"/n2_nets.json"}), 0);

  fs::create_directory("mine");
  write("mine/main.cpp", "my work");
  expect(ingot({"init", "mine"}), 1, {"main.cpp", "already there"});
  CHECK(read("mine/main.cpp") == "my work");
  CHECK(std::distance(fs::directory_iterator("mine"), {}) == 1);
  expect(ingot({"init", "net.json"}), 1, {"cannot make the folder"});
}

TEST_CASE_METHOD(Sandbox, "check lists what a graph takes and gives") {
  expect(ingot({"check", "net.json"}), 0,
         {"pick  i32[batch,1]", "6 numbers", "w  f32[2,3]", "y  f32[batch,3]", "entry 'draw'"});
  expect(ingot({"check", "absent.json"}), 1, {"absent.json", "error:"});
}

TEST_CASE_METHOD(Sandbox, "compile replaces its own files for C, and nobody else's") {
  expect(ingot({"compile", "net.json", "-o", "."}), 0);
  expect(ingot({"compile", "net.json", "-o", ".", "--inference-only"}), 0);
  CHECK(read("net_c.h").find("net_infer(") != std::string::npos);
  CHECK(read("net_c.h").find("net_backward(") == std::string::npos);
  write("net_c.h", "float predict(float x);\n");
  expect(ingot({"compile", "net.json", "-o", "."}), 0, {"net_c.h", "did not write"});
  CHECK(read("net_c.h") == "float predict(float x);\n");
}

TEST_CASE_METHOD(Sandbox, "compile writes the same bytes from anywhere, and a depfile") {
  fs::create_directory("a $b");
  fs::copy("net.json", "a $b/net.json");
  expect(ingot({"compile", "net.json", "-o", "one/deep"}), 0);
  expect(ingot({"compile", "a $b/net.json", "-o", "two", "--depfile", "two/net.d"}), 0);
  CHECK(read("one/deep/net.cpp") == read("two/net.cpp"));
  CHECK(read("one/deep/net.hpp") == read("two/net.hpp"));
  CHECK(read("two/net.d").ends_with("/a\\ $$b/net.json\n"));

  expect(ingot({"compile", "net.json", "-o", "two", "--name", "lean", "--inference-only"}), 0);
  CHECK(read("two/net.hpp").find("forward_backward(") != std::string::npos);
  CHECK(read("two/lean.hpp").find("forward_backward(") == std::string::npos);
  CHECK(read("two/lean.hpp").find("namespace lean") != std::string::npos);
}

TEST_CASE_METHOD(Sandbox, "a path cannot become a command in a depfile") {
  const std::string name = GENERATE("a;touch proof", "a!=touch proof", "a\n\ttouch proof");
  fs::copy("net.json", name);
  expect(ingot({"compile", name, "-o", "out", "--depfile", "net.d"}), 1, {"a depfile cannot name"});
  CHECK_FALSE(fs::exists("net.d"));
}

TEST_CASE_METHOD(Sandbox, "a failed compile changes no file") {
  write("net.cpp", "earlier");
  fs::create_directory("net.hpp");
  expect(ingot({"compile", "net.json", "-o", "."}), 1, {"net.hpp"});
  CHECK(read("net.cpp") == "earlier");
  expect(ingot({"compile", "net.json", "-o", "out", "--depfile", "net.json"}), 1,
         {"would replace the input"});
  CHECK(read("net.json") == net);
}

TEST_CASE_METHOD(Sandbox, "explain lists every pass and every function") {
  Words keys = {R"("infer": {"kernels")", R"("backward")", "workspace_bytes", "live_bytes"};
  Words idle;
  for (const passes::Pass* pass : passes::all_passes()) {
    keys.push_back(fmt::format(R"("{}": )", pass->name));
    if (pass->is_optional()) idle.push_back(keys.back() + '0');
  }
  expect(ingot({"explain", "net.json", "--json"}), 0, keys);
  expect(ingot({"explain", "net.json", "--json", "-O0"}), 0, idle);
  expect(ingot({"explain", "net.json", "--print-passes"}), 0,
         {"// after ", "forward_backward: ", "memory of"});
  expect(ingot({"explain", "net.json", "--entry", "drew"}), 1, {"no entry 'drew'", "'draw'"});
}

TEST_CASE_METHOD(Sandbox, "an imported graph runs as its model does") {
  fs::copy(INGOT_ONNX_TEST_DATA "/pytorch-converted/test_Linear/model.onnx", "linear.onnx");
  save("in", {{"0", Tensor{DType::f32, {4, 10}, std::vector<std::byte>(160, std::byte{0x3F})}}});
  fs::create_directory("graph");
  expect(ingot({"import", "linear.onnx", "-o", "graph/linear.json", "--loss", "mse", "--freeze", "2"}), 0);
  expect(ingot({"check", "graph/linear.json"}), 0, {"target", "frozen", "trains 1 parameter"});
  const Finished direct = ingot({"run", "linear.onnx", "--data", "in", "--interpret"});
  expect(direct, 0, {"f32[4,8]"});
  CHECK(ingot({"run", "graph/linear.json", "--data", "in", "--interpret"}).output == direct.output);
}

TEST_CASE_METHOD(Sandbox, "import refuses what is no model, and writes nothing") {
  fs::copy("net.json", "model.onnx");
  expect(ingot({"import", "model.onnx", "-o", "model.json"}), 1, {"model.onnx", "error:"});
  CHECK_FALSE(fs::exists("model.json"));
  CHECK_FALSE(fs::exists("model.safetensors"));
}

TEST_CASE("ops describes the ops") {
  expect(ingot({"ops"}), 0, {"Windows\n  conv "});
  expect(ingot({"ops", "Conv"}), 0, {"conv(x, w, [b])", "groups", "default 1"});
  expect(ingot({"ops", "rleu"}), 1, {"did you mean 'relu'?"});
}

TEST_CASE("the op reference and the schema are up to date") {
  INFO("run: ingot ops --markdown > docs/ops.md; ingot ops --schema > docs/graph.schema.json");
  CHECK((ingot({"ops", "--markdown"}).output == read(INGOT_SOURCE_DIR "/docs/ops.md")));
  CHECK((ingot({"ops", "--schema"}).output == read(INGOT_SOURCE_DIR "/docs/graph.schema.json")));
}

}  // namespace ingot::cli::test
