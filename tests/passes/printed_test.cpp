// Each pass has a file of its name in a folder here, which shows exactly what it makes of some graphs:
//
//   case: y = mul(a, add(1, 2))     in the tests' notation, over the declarations below
//   after: fold-constants           optional: passes that prepare the graph
//   training                        optional: the loss is differentiated first, and the case has its own
//   declarations
//   ---
//   the result as `ingot opt` prints it, or "unchanged"
//
// A blank line ends a case. Where the results differ, the file as it would then be is written to the build
// folder.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "compiler/chosen_passes.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/reader/printed.hpp"
#include "compiler/reader/reader.hpp"
#include "ir/graph/build.hpp"
#include "ir/graph/gradient.hpp"
#include "passes/stream/stream.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"
#include "tests/support/values.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using ir::Role;

const std::string declarations = R"(
  a: f32[batch,4]; b: f32[batch,4]; c: f32[batch,2]; seq: f32[batch,3,4]; line: f32[4];
  w: f32[4,4]; w8: f32[8,4]; w10: f32[10,4]; stack: f32[2,4,4];
  slots: i32[batch,4]; bucket: i32[batch]; bytes: i8[batch,4]; table: i8[4,4]; row: i32[1]; state cache: f32[5,4];
  def cell(h, x, u) -> next { next = tanh(add(h, matmul(x, u))); }
  def recurrent(h, x, u) -> next { next = tanh(matmul(add(h, x), u)); }
)";
const std::string unchanged = "unchanged\n";

struct Case {
  std::string heading{};  // its lines up to the dashes
  std::string notation{};
  passes::Round earlier{};
  bool training = false;
  std::string expected{};
};

const passes::Pass* pass_named(const std::string& name) {
  const passes::Pass* pass = passes::find_pass(name);
  if (pass == nullptr) throw std::logic_error("there is no pass " + name);
  return pass;
}

std::vector<Case> cases_in(const fs::path& file) {
  std::vector<Case> cases;
  std::istringstream lines(compiler::read_text(file));
  for (std::string line; lines.peek() != EOF;) {
    Case& next = cases.emplace_back();
    while (std::getline(lines, line) && line != "---") {
      next.heading += line + '\n';
      next.training |= line == "training";
      if (line.starts_with("case: ")) next.notation = line.substr(line.find(' '));
      std::istringstream names(line.starts_with("after: ") ? line.substr(line.find(' ')) : "");
      for (std::string name; std::getline(names >> std::ws, name, ',');)
        next.earlier.push_back(pass_named(name));
    }
    while (std::getline(lines, line) && !line.empty()) next.expected += line + '\n';
  }
  return cases;
}

std::vector<fs::path> case_files() {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(INGOT_SOURCE_DIR "/tests/passes")) {
    if (file.extension() == ".txt" && file.stem() != "CMakeLists") files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

// The results, and each output's gradient for each float argument.
Tensors values_and_gradients(const ir::Module& module, ir::Graph graph) {
  const ir::NodeId size = graph.size();
  for (const ir::Result& result : std::vector(graph.results)) {
    const ir::Value y = graph[result.node];
    for (ir::NodeId id = 0; id < size && result.role == Role::output && ir::is_real(y.dtype()); ++id) {
      const ir::Value x = graph[id];
      if (!x.is(ir::OpId::argument) || !ir::is_real(x.dtype())) continue;
      const std::string name = result.name + " by " + x.as<ir::attr::Argument>().name;
      graph.results.push_back({Role::input_grad, name, gradients(y, cos(y), {x})[0].id()});
    }
  }
  return results_of(graph, random_data(module, 5, 1), true);
}

std::string printed_result(const passes::Pass& pass, const Case& given) {
  ir::Module module = module_of(given.training ? given.notation : declarations + given.notation);
  passes::derive_streams(module);
  const ir::Graph graph =
      given.training ? compiler::reference_graph(module, module.entries[0], true) : module.entries[0].graph;
  passes::Round chosen = given.earlier;
  if (&pass != &passes::remove_trivial_nodes) chosen.insert(chosen.begin(), &passes::remove_trivial_nodes);
  const std::string before = compiler::print_after(chosen, graph);
  chosen.push_back(&pass);
  const std::string after = compiler::print_after(chosen, graph);
  if (pass.level() != passes::Level::graph) return after.empty() ? unchanged : after;

  // The values come from the text, so that it must say all that the graph means.
  const ir::Graph read_back = compiler::parse_printed_graph(after, "after");
  CHECK(to_string(read_back) == after);
  // These ops come in only after the loss is differentiated, and so have no gradient. Nor has a stream.
  const bool has_gradients = after.find("decoding_product") == std::string::npos &&
                             after.find("depthwise") == std::string::npos && !module.entries[0].stream;
  const auto results = [&](const ir::Graph& x) {
    return has_gradients ? values_and_gradients(module, x) : results_of(x, random_data(module, 5, 1), true);
  };
  CHECK_THAT(difference(results(graph), results(read_back), 1e-5), Catch::Matchers::Equals(""));
  return after == before ? unchanged : after;
}

TEST_CASE("each pass prints what its file shows, and keeps values and gradients") {
  const fs::path file = GENERATE(from_range(case_files()));
  const passes::Pass& pass = *pass_named(file.stem());
  const fs::path updated = fs::path(INGOT_BINARY_DIR) / file.filename();
  INFO(fmt::format("if the change is meant: cp {} {}", updated.string(), file.string()));
  std::string text;
  for (const Case& given : cases_in(file)) {
    CAPTURE(given.notation);
    const std::string result = printed_result(pass, given);
    CHECK(result == given.expected);
    text += fmt::format("{}{}---\n{}", text.empty() ? "" : "\n", given.heading, result);
  }
  if (text != compiler::read_text(file)) std::ofstream(updated) << text;
}

TEST_CASE("every pass on the Graph has a case that it rewrites, and a near miss that it leaves") {
  const std::vector<fs::path> files = case_files();
  for (const passes::Pass* pass : passes::all_passes()) {
    if (pass->level() != passes::Level::graph) continue;
    CAPTURE(pass->name);
    const auto file = std::ranges::find(files, fs::path(pass->name), &fs::path::stem);
    REQUIRE(file != files.end());
    const std::vector<Case> cases = cases_in(*file);
    const Index near_misses = std::ranges::count(cases, unchanged, &Case::expected);
    CHECK(near_misses > 0);
    CHECK(near_misses < std::ssize(cases));
  }
}

}  // namespace
}  // namespace ingot::test
