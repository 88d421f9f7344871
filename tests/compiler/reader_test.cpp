// The graph reader: where its errors point, what they say, and the forms of a file that it must accept.
#include "compiler/reader/reader.hpp"

#include <fmt/format.h>

#include <regex>

#include "ir/graph/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"

namespace ingot::test {
namespace {

using Row = std::pair<std::string, std::string>;

ir::Error refusal(const std::string& json) {
  try {
    compiler::parse_graph(json, "graph.json");
  } catch (const ir::Error& error) {
    return error;
  }
  return ir::Error("accepted");
}

void check_says(const ir::Error& error, const std::string& words) {
  INFO(error.what());
  CHECK(std::string_view(error.what()).find(words) != std::string_view::npos);
  CHECK(error.location().file == "graph.json");
  CHECK(error.location().line > 0);
}

// In each text, ^ marks the place that the error must name.
TEST_CASE("a fault in a file's structure is reported at its place, with its cause") {
  const auto [members, words] = GENERATE(values<Row>({
      {R"("name": "a" ^"outputs": [])", "not valid UTF-8 JSON"},
      {"\"name\": ^\"\xE9\"", "not valid UTF-8 JSON"},
      {R"("doc": [0, ^-Infinity])", R"(write "nan", "inf" or "-inf")"},
      {R"("name": "a", /* "name" */ ^"name": "b")", "the key 'name' is repeated"},
      {R"(^"ouputs": [])", "unknown key 'ouputs'; did you mean 'outputs'?"},
      {R"(^"max_batch": 0)", "'max_batch' must be from 1 to"},
      {R"(^"max_batch": 1.5)", "must be an integer"},
      {R"(^"outputs": "x")", "must be a list"},
      {R"("outputs": ["x", ^"z"])", "unknown name 'z'"},
      {R"("params": {"w": {"shape": [2, ^-3]}})", "a size must be an integer from 0"},
      {R"("params": {^"w": {"shape": ["batch"]}})", "cannot have a batch axis or another that varies"},
      {R"("params": {^"w": {}})", "the key 'shape' is missing"},
      {R"("params": {^"": {"shape": []}})", "a name must not be empty"},
      {R"("params": {^"x": {"shape": []}})", "the name 'x' is declared twice"},
      {R"("params": {"w": {"shape": [], ^"dtype": "f8"}})", "unknown dtype 'f8'"},
      {R"("params": {^"w": {"shape": [], "dtype": "i8", "grad": true}})", "has no gradient"},
      {R"("params": {"w": {"shape": [], "dtype": "i8", ^"init": 128}})", "128"},
      {R"("params": {"w": {"shape": [], "init": {^"type": "xavier"}}})", R"("normal" or "uniform")"},
      {R"("state": {"s": {"shape": [2, ^"bacth"]}})", "unknown dim 'bacth'; did you mean 'batch'?"},
      {R"("dims": {^"batch": 4})", "set its range with 'max_batch'"},
      {R"("dims": {^"a b": 4})", "cannot name a dim"},
      {R"("dims": {^"a": "b+1", "b": "2*a"})", "defined by itself"},
      {R"("dims": {^"a": "2*(3"})", "')'"},
      {R"("dims": {"a": {"min": 3, ^"max": 2}})", "from 3 to"},
      {R"("dims": {^"a": {"max": 9}})", "must stand alone as an axis"},
      {R"("nodes": {"y": {^"op": "rleu"}})", "node 'y': unknown op 'rleu'; did you mean 'relu'?"},
      {R"("nodes": {"y": {"op": "sum", "args": ["x"], ^"axis": 0}})", "did you mean 'axes'?"},
      {R"("nodes": {^"y": {"op": "add", "args": ["x"]}})", "add(a, b) takes 2 argument(s)"},
      {R"("nodes": {^"y": {"op": "dense", "args": ["x"]}})", "needs the attribute 'size'"},
      {R"("nodes": {"y": {"op": "neg", "args": [^null]}})", "a name, a node or a number"},
      {R"("nodes": {"y": {"op": "neg", "args": [^{"op": "not", "args": ["x"]}]}})", "node 'y': not"},
      {R"("nodes": {"y": {"op": "constant", "value": [[1, 2], ^[3]]}})", "ragged"},
      {R"("nodes": {^"y": {"op": "neg", "args": ["z"]}, "z": {"op": "neg", "args": ["y"]}})",
       "'y' -> 'z' -> 'y'"},
      {R"(^"loss": "x")", "reduce it with mean or sum"},
      {R"(^"wrt": ["w"])", "'wrt' needs a 'loss'"},
      {R"("params": {"w": {"shape": []}}, "loss": "w", "wrt": [^"v*"])", "matches no parameter"},
      {R"("updates": {^"x": "x"})", "is not declared under 'state'"},
      {R"("state": {"s": {"shape": [2]}}, "updates": {^"s": "x"})",
       "is f32[2], but its update 'x' is f32[batch,2]"},
  }));
  std::string text =
      "{\"version\": 1, // a comment\r\n\"inputs\": {\"x\": {\"shape\": [\"batch\", 2]}},\n" + members + "}";
  text.erase(text.find('^'), 1);
  CAPTURE(members);
  const ir::Error error = refusal(text);
  check_says(error, words);
  CHECK(error.location().line == 3);
  CHECK(error.location().column == static_cast<int>(members.find('^')) + 1);
}

TEST_CASE("a file without a known version or a result is refused") {
  check_says(refusal({"\xFF\xFE{\0}\0", 6}), "it is UTF-16");
  const auto [text, words] = GENERATE(values<Row>({{"", "not valid UTF-8 JSON"},
                                                   {"[]", "must be an object"},
                                                   {"{}", R"(add "version": 1)"},
                                                   {R"({"version": 2, "later_key": 0})", "upgrade ingot"},
                                                   {R"({"version": 1})", "the graph computes nothing"}}));
  check_says(refusal(text), words);
}

TEST_CASE("an op that cannot apply names its node, and says why") {
  const auto [nodes, words] = GENERATE(values<Row>({
      {"y = matmul(x, w)",
       "node 'y': matmul needs equal inner sizes, but 'x' is f32[batch,4] and 'w' is f32[5,3]"},
      {"y = add(x, w)", "'x' is f32[batch,4] and 'w' is f32[5,3]"},
      {"y = add(x, i)", "cast"},
      {"y = add(i, 0.5)", "0.5"},
      {"y = add(cast(i, dtype=u8), -1)", "-1"},
      {"y = mean(i)", "i32"},
      {"y = add(slice(x, stop=1), sum(x, axes=[1]))", "f32[batch,1]"},
      {"y = slice(x, axis=0, stop=2)", "batch"},
      {"y = add(x, concat(x, x, axis=0))", "batch*2"},
      {"y = reshape(x, shape=[-1,3])", "batch"},
      {"y = full(shape=[batch-2], value=0)", "batch-2"},
      {"y = dense(x, size=batch)", "fixed"},
      {"y = reshape(w, shape=[4,-1])", "f32[5,3]"},
      {"y = transpose(w, perm=[0,0])", "perm"},
      {"y = slice(x, step=0)", "step"},
      {"y = sum(x, axes=[2])", "axis 2"},
      {"y = sum(x, axes=[1,-1])", "twice"},
      {"y = max(slice(x, stop=0), axes=[1])", "empty"},
      {"y = gather(w, x)", "integer"},
      {"y = matmul(i, cast(transpose(slice(w, axis=0, stop=4), perm=[0,1]), dtype=i8))", "dtype"},
      {"y = select(x, 0, buckets=3)", "divides into 3 buckets"},
      {"y = dropout(x, rate=1.5)", "from 0 to 1"},
      {"y = relu(dense(x, size=2))", "must be named"},
      {"y = dense(x, size=2); y.bias = neg(x)", "y.bias"},
      {"a = dense(x, size=2, share=s); y = dense(x, size=3, share=s)", "the shared 's.weight'"},
      {"y = grad(x, neg(x))", "must be a name"},
      {"y = call(x, function=g)", "no function 'g'"},
      {"def g(a) -> r { r = call(a, function=g); } y = neg(x)", "recursion is not allowed"},
      {"y = call(x, function=f)", "takes 2 argument(s), but has 1"},
      {"y = call(x, 1, function=f)", "no bare numbers"},
      {"c = call(x, x, function=f); y = neg(c)", "read one as 'c.RESULT'"},
      {"s = scan(x, w, function=f, axis=0)", "node 's.r'"},
  }));
  CAPTURE(nodes);
  check_says(
      refusal(json_of("x: f32[batch,4]; w: f32[5,3]; i: i32[batch,4]; def f(a, b) -> r { r = add(a, b); }" +
                      nodes)),
      words);
}

TEST_CASE("a graph reads the same however it was saved") {
  const std::string clean = R"({
  "version": 1,
  "inputs": {"entrée": {"shape": ["batch", 32], "dtype": "f32"}},
  "nodes": {"y": {"op": "relu", "args": ["fc"]}, "fc": {"op": "dense", "args": ["entrée"], "size": 32}},
  "outputs": ["y"]
})";
  const auto [pattern, replacement] =
      GENERATE(values<Row>({{"^\\{", "\xEF\xBB\xBF{"},
                            {"\n", "\r\n"},
                            {"\n", "\r"},
                            {"\n", " // \"a\": {\n"},
                            {": ", " /* , */\t:\t"},
                            {"\\}$", "} // the end"},
                            {"\\[\"entrée", "[\"entr\\u00e9e"},
                            {"relu", "ReLU"},
                            {"f32", "Float32"},
                            {"batch", "Batch"},
                            {" 32", " 32.0"},
                            {" 32", " 3.2e1"},
                            {"\"(op|shape|version)\"", "\"doc\": \"\", $&"}}));
  const std::string saved = std::regex_replace(clean, std::regex(pattern), replacement);
  CAPTURE(saved);
  REQUIRE(saved != clean);
  const auto printed = [](const std::string& text) {
    return to_string(compiler::parse_graph(text, "graph.json").entries[0].graph);
  };
  CHECK(printed(saved) == printed(clean));
}

TEST_CASE("integers are read exactly") {
  const ir::Module module =
      module_of("y = constant(value=[9007199254740993,-9223372036854775808], dtype=i64)");
  CHECK_THAT(to_string(module.entries[0].graph), Catch::Contains("[9007199254740993,-9223372036854775808]"));
}

TEST_CASE("of equally near words, one of the same length is suggested") {
  CHECK(compiler::suggestion("tahn", {"tan", "tanh"}) == "; did you mean 'tanh'?");
}

}  // namespace
}  // namespace ingot::test
