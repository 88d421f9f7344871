// Graphs past the limits in docs/limits.md, and long ones within them. CTest runs these under a memory cap.
#include "ir/limits.hpp"

#include <fmt/format.h>

#include "codegen/emit.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/reader/reader.hpp"
#include "ir/graph/evaluate.hpp"
#include "passes/stream/stream.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"

namespace ingot::test {
namespace {

namespace limits = ir::limits;

template <class Action>
void check_fails(Action action, const std::string& words) {
  CHECK_THROWS_MATCHES(action(), ir::Error,
                       Catch::Matchers::Predicate<ir::Error>([&](const ir::Error& error) {
                         UNSCOPED_INFO(error.what());
                         return std::string_view(error.what()).find(words) != std::string_view::npos;
                       }));
}

void check_refused(const std::string& json, const std::string& words) {
  check_fails([&] { compiler::compile(compiler::parse_graph(json, "graph.json")); }, words);
}

// `pattern` for each number from 1 to `count`, with that number as {0} and the one before as {1}.
std::string repeated(std::string_view pattern, Index count) {
  std::string text;
  for (Index i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(pattern), i, i - 1);
  return text;
}

// Functions that each call the one before twice, down to 2^depth copies of the nodes in `leaf`.
std::string tower(const std::string& leaf, int depth, const std::string& name = "half") {
  return json_of(
      fmt::format("x: f32[batch,4]; y = call(x, function=f{}); def f0(x) -> r {{ {} }}", depth, leaf) +
      repeated("def f{0}(x) -> r {{ " + name + " = call(x, function=f{1}); b = call(" + name +
                   ".r, function=f{1}); r = neg(b.r); }}",
               depth));
}

TEST_CASE("a file that is too large, too deep or too full is refused", "[.limits]") {
  check_fails([] { compiler::read_graph("/dev/zero"); }, "limit of 64 MiB");
  check_refused(std::string(1'000'000, '['), "nest more than 200 deep");
  check_refused('[' + repeated("0,", limits::json_values) + "0]", "limit of 1500000 JSON values");
  const std::string long_name(limits::name_bytes + 1, 'y');
  check_refused(json_of(long_name + " = rand(shape=[])"), "limit of 4096 bytes");
  check_refused(json_of("y = neg(" + long_name + ")"), "limit of 4096 bytes");
}

TEST_CASE("a few functions that would expand without end are refused", "[.limits]") {
  check_refused(tower("r = neg(x)", 90), "limit of 250000 nodes");
  check_refused(tower(repeated("p{0}: f32[1];", 1000) + "r = neg(x)", 10), "limit of 250000 nodes");
  check_refused(tower("r = neg(x)", 12, std::string(4000, 'n')), "bytes of names");
  check_refused(tower("r = concat(x" + repeated(", x", 10'000) + ")", 12), "arguments and listed numbers");
  check_refused(tower("r = constant(value=[0" + repeated(", {0}", 10'000) + "])", 12), "listed numbers");
  check_refused(json_of("x: f32[4,4]; y = scan(x, x, function=f40); def f0(h, x) -> r { r = neg(h); }" +
                        repeated("def f{0}(h, x) -> r {{ a = scan(h, h, function=f{1}); "
                                 "b = scan(a.r, h, function=f{1}); r = neg(b.r); }}",
                                 40)),
                "limit of 250000 nodes");
  check_refused(json_of("x: f32[4]; y = call(x, function=f10000); def f0(x) -> r { r = neg(x); }" +
                        repeated("def f{0}(x) -> r {{ r = call(x, function=f{1}); }}", 10'000)),
                "nest more than 200 deep");
}

TEST_CASE("gradients of gradients are refused once they outgrow the limit", "[.limits]") {
  check_refused(json_of("x: f32[4]; g0 = tanh(mul(x, sin(x)));" + repeated("g{0} = grad(g{1}, x);", 60) +
                        "y = neg(g60)"),
                "limit of 1000000 primitives");
}

TEST_CASE("sizes that would grow without end are refused", "[.limits]") {
  const auto with_dims = [](const std::string& dims) {
    return json_of("y = rand(shape=[])").insert(1, R"("dims": {)" + dims + "}, ");
  };
  const std::string ranges = repeated(R"("r{0}": {{"min": 0, "max": 1}}, )", 20);
  check_refused(with_dims(ranges + R"("all": "1)" + repeated("*(r{0}+1)", 20) + '"'), "limit of 1024 terms");
  check_refused(with_dims(R"("d0": {"max": 1000000000})" + repeated(R"(, "d{0}": "(d{1}+1)/2+d{1}/3")", 40)),
                "limit of 65536 characters");
  check_refused(with_dims(R"("d": ")" + std::string(65, '(') + '1' + std::string(65, ')') + '"'),
                "nested more than 64 deep");
}

TEST_CASE("a stream is refused a kernel for each of too many taps", "[.limits]") {
  const std::string json =
      R"({"version": 1, "dims": {"time": {"max": 64}}, "inputs": {"x": {"shape": [1, 1, "time"]}},
    "params": {"w": {"shape": [1, 1, 200001]}}, "outputs": ["y"],
    "nodes": {"late": {"op": "pad", "args": ["x"], "low": [0, 0, 4000000], "high": [0, 0, 0]},
              "y": {"op": "conv", "args": ["late", "w"], "dilation": 20}},
    "entries": {"live": {"outputs": ["y"], "stream": "time"}}})";
  ir::Module module = compiler::parse_graph(json, "graph.json");
  check_fails([&] { passes::derive_streams(module); }, "limit of 4096 taps");
}

TEST_CASE("entries cannot multiply a graph without end", "[.limits]") {
  const auto with_entries = [](std::string json, Index count) {
    const std::string entries = repeated(R"("e{0}": {{"outputs": ["y"]}}, )", count - 1);
    return json.insert(1, R"("entries": {)" + entries + R"("last": {}}, )");
  };
  const std::string small = json_of("y = rand(shape=[])");
  CHECK_NOTHROW(compiler::parse_graph(with_entries(small, limits::entries), "graph.json"));
  check_refused(with_entries(small, limits::entries + 1), "limit of 256 entries");
  check_refused(with_entries(json_of("y = constant(value=[0" + repeated(", {0}", 500'000) + "])"), 200),
                "the entries together");
}

TEST_CASE("tensors that are too large are refused, also where their size overflows", "[.limits]") {
  const auto [notation, words] = GENERATE(values<std::pair<std::string, std::string>>({
      {"x: f32[1,1,1,1,1,1,1,1,1]; y = neg(x)", "of rank 8 at most"},
      {"x: c64[1,1,1,1,1,1,1,1]; y = neg(x)", "limit of 8 axes"},
      {"x: f32[1,1,1,1,1]; i: i32[1,1,1,1,1]; y = gather(x, i)", "limit of 8 axes"},
      {"x: f32[2147483648]; y = neg(x)", "from 0 to 2147483647"},
      {"x: f32[2147483647]; y = concat(x, x)", "too large"},
      {"x: f32[batch,2147483647]; y = neg(x)", "256 GiB"},
      {"x: f32[65536,65536,65536,65536]; y = neg(x)", "too many elements"},
      {"x: f32[0,2147483647,2147483647,2147483647]; y = neg(x)", "too many elements"},
      {"x: f32[2147483647,1]; y = matmul(x, transpose(x))", "too many elements"},
      {"x: f32[65536,65536]; y = tile(x, reps=[2147483647,2147483647])", "too many elements"},
      {"y = arange(stop=1e300)", "more than 2147483647 elements"},
      {"x: f32[1,1000000]; h: f32[1000000]; s = scan(h, x, function=f); def f(h, x) -> h r { r = neg(h); }",
       "256 GiB"},
      {repeated("p{0}: f32[2147483647,32];", 5) + "y = neg(p1)", "declares more than the limit of 1024 GiB"},
      // Its heads are too wide for the kernel that stores no scores.
      {"x: f32[1000000,1024]; y = attention(x, x, x)", "limit of 256 GiB"},
      {"x0: f32[200000,200000];" + repeated("x{0} = matmul(x{1}, x0);", 10) + "loss = sum(x10)",
       "the intermediates together"},
  }));
  CAPTURE(notation);
  check_refused(json_of(notation), words);
}

TEST_CASE("the evaluator needs no memory for the steps that a while does not take", "[.limits]") {
  const ir::Module module = module_of(
      "w = while(constant(value=1), function=f, max_steps=2147483647);"
      "def f(h) -> next more { next = add(h, h); more = lt(next, 10); } y = neg(w.next)");
  const ir::Graph graph = compiler::reference_graph(module, module.entries[0], false);
  CHECK(ir::evaluate(graph, {}).back().as_double(0) == -16);
}

TEST_CASE("folding constants takes bounded memory", "[.limits]") {
  const std::string table = "t0 = constant(value=[0" + repeated(", {0}", limits::folded_elements - 1) + "]);";
  const auto source_of = [&](Index steps) {
    const std::string chain = repeated("t{0} = sin(t{1});", steps) + fmt::format("y = abs(t{})", steps);
    return codegen::emit(compiler::compile(module_of(table + chain)).compiled, {}).source;
  };
  CHECK(source_of(3).find("sin(") == std::string::npos);
  CHECK(source_of(3000).find("sin(") != std::string::npos);
}

}  // namespace
}  // namespace ingot::test
