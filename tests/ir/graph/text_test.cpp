// A printed Graph reads back, and a malformed one is refused at its line.
#include "compiler/reader/printed.hpp"

#include <regex>

#include "ir/graph/build.hpp"
#include "tests/support/catch.hpp"

namespace ingot::ir {
namespace {

const std::string printed = R"(%0: f32[batch,4] = argument() role=input name="x"
%1: f32[batch,2] = slice(%0) axis=1 start=3 step=-2  ; "half"
%2: f32[batch,2] = mul(%1, %1)  ; grad "y"
output "y" = %2
)";

std::string edited(const std::string& pattern, const std::string& replacement) {
  std::string text = std::regex_replace(printed, std::regex(pattern), replacement);
  REQUIRE(text != printed);
  return text;
}

TEST_CASE("a printed graph shows attributes and sharing, and reads back") {
  Graph graph = compiler::parse_printed_graph(printed, "graph.txt");
  CHECK(graph[1].as<attr::Slice>() == attr::Slice{.axis = 1, .start = 3, .step = -2});
  CHECK(graph[2].operand(0) == graph[2].operand(1));
  CHECK(to_string(graph) == printed);
}

TEST_CASE("a printed graph reads the same as people save and type it") {
  const auto [pattern, replacement] = GENERATE(table<std::string, std::string>({{"\n", "\r\n"},
                                                                                {"^%0", "\xEF\xBB\xBF%0"},
                                                                                {"\n", "  // a note\n\n"},
                                                                                {" ", "\t "},
                                                                                {"%1", "%half"},
                                                                                {"\n$", ""}}));
  const std::string text = edited(pattern, replacement);
  CAPTURE(text);
  CHECK(compiler::is_printed_graph(text));
  CHECK(to_string(compiler::parse_printed_graph(text, "graph.txt")) == printed);
}

TEST_CASE("names and numbers survive printing exactly") {
  Graph graph;
  const std::string name = "a \"b\"\n\\ ; // é";
  const Value x = argument(graph, Role::input, name, {DType::f64, {}});
  const double number = GENERATE(0.1, -0.0, 5e-324, std::numeric_limits<double>::infinity(),
                                 std::numeric_limits<double>::quiet_NaN());
  graph.results.push_back({Role::output, name, (x * number).id()});
  Graph read = compiler::parse_printed_graph(to_string(graph), "graph.txt");
  const Value y = read[read.results[0].node];
  CHECK(read.results[0].name == name);
  CHECK(y.operand(0).as<attr::Argument>().name == name);
  CHECK(splat_of(y.operand(1)) == Number::from_real(number, DType::f64));
}

TEST_CASE("a malformed graph is refused, with its line and the cause") {
  const auto [pattern, replacement, line, cause] =
      GENERATE(table<std::string, std::string, int, std::string>({
          {"slice", "slise", 2, "expected an op"},
          {"slice", "dense", 2, "expected an op"},
          {"start=3 ", "", 2, "expected 'start'"},
          {"start=3", "start=4", 2, "this slice is unsound"},
          {"axis=1", "axis=2", 2, "this slice is unsound"},
          {"%1, %1", "%1, %2", 3, "no earlier line"},
          {"%1, %1", "%1, %0", 3, "this mul is unsound"},
          {"%1, %1", "%1", 3, "this mul is unsound"},
          {"%2:", "%1:", 3, "defined twice"},
          {"\"x\"", "\"x", 1, "no closing quote"},
          {"output", "result", 4, "expected a role"},
      }));
  CAPTURE(replacement);
  try {
    compiler::parse_printed_graph(edited(pattern, replacement), "graph.txt");
    FAIL("it was accepted");
  } catch (const Error& error) {
    CHECK_THAT(error.what(), Catch::Contains(cause));
    CHECK(error.location().line == line);
  }
}

}  // namespace
}  // namespace ingot::ir
