// What is refused and why, Clang's options and errors, and the files that are read.
#include <cstdlib>
#include <fstream>

#include "compiler/custom/verify.hpp"
#include "ir/graph/gradient.hpp"
#include "tests/custom/lifted.hpp"
#include "tests/support/catch.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;

class Folder {
 public:
  Folder() {
    std::string pattern = fs::temp_directory_path() / "ingot custom XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    path = pattern;
  }
  ~Folder() { fs::remove_all(path); }

  [[nodiscard]] fs::path write(const std::string& name, std::string_view text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name) << text;
    return path / name;
  }

  fs::path path;
};

template <class Action>
void check_error(Action action, std::initializer_list<std::string> parts) {
  std::string message = "no error";
  try {
    action();
  } catch (const ir::Error& error) {
    message = error.what();
  }
  for (const std::string& part : parts) {
    CAPTURE(message, part);
    CHECK(message.find(part) != std::string::npos);
  }
}

void lift_and_run(std::string_view header, const std::string& function = "f") {
  const Folder folder;
  const auto lifter = custom::make_lifter({.files = {folder.write("ops.hpp", header)}});
  Lifted lifted(*lifter, function, std::vector{0.0F, 40.0F});
  lifted.evaluate<float>(lifted.result);
}

TEST_CASE("a refusal gives the place and the reason") {
  // '@' marks the place.
  const std::pair<std::string, std::string> cases[] = {
      {"float f(float x) { float* @p = &x; return *p; }", "pointer type 'float *'"},
      {"float f(float x) { return @*&x; }", "pointers"},
      {"float gain = 2; float f(float x) { return x * @gain; }", "'gain' is a mutable global"},
      {"int calls; float f(float x) { ++@calls; return x; }", "'calls' is a mutable global"},
      {"extern const float k; float f(float x) { return x * @k; }", "give 'k' no value"},
      {"float f(float x) { static float @last; return last = x; }", "'last' is mutable"},
      {"float f(float x) { static const float first = @x; return first; }", "'x' is not a constant"},
      {"float f(float x) { return x < 1 ? x : @f(x / 2); }", "'f' is recursive"},
      {"float f(float); float g(float x) { return @f(x); } float f(float x) { return g(x); }", "recursive"},
      {"float f(float x) { @while (x > 1) x /= 2; return x; }", "no constant bound"},
      {"float f(float x) { @for (;;) {} return x; }", "no constant bound"},
      {"float g(float); float f(float x) { return @g(x); }", "'g' is not defined"},
      {"extern \"C\" double tgamma(double); double f(float x) { return @tgamma(x); }",
       "'tgamma' is not among"},
      {"float f(float& x) { @x = 1; return x; }", "reference 'x'"},
      {"float f(float x) { const float& @r = x; x = 1; return r; }", "reference 'r'"},
      {"float f(float x) { float @a[2] = {x, x}; return a[0]; }", "constexpr array"},
      {"float f(float x) { auto @g = [x] { return x; }; return g(); }", "lambda"},
      {"struct P { float a; }; float f(float x) { P @p{x}; return p.a; }", "type 'P'"},
      {"float f(float x) { return @x * 2.0L; }", "long double"},
      {"void @f(float) {}", "type 'void'"},
      {"float f(float x) { switch (int(x)) { default: if (x > 1) { @case 3: x = 2; } } return x; }",
       "a label inside"},
      {"float f(float x) { if (x < 0) @throw 1; return x; }", "exceptions"},
      {"float f(float x) { float y; return x + @y; }", "'y' is read before"},
      {"float @f(float x) { if (x > 0) return x; }", "without returning"},
      {"int f(float x) { return int(x) @/ 0; }", "division by zero"},
      {"float f(float x) { return x + @missing; }", "undeclared identifier 'missing'"},
      {"#include @\"absent.hpp\"", "'absent.hpp' file not found"},
      {"float f(float* @x) { return *x; }", "parameter of type 'float *'"},
      {"float @f(float x, float y) { return x * y; }", "too few arguments"},
      {"template <class T> T f(T x) { return x @% 2; }", "invalid operands"},
  };
  for (const auto& [marked, reason] : cases) {
    const std::size_t column = marked.find('@');
    const std::string header = "#pragma once\n" + std::string(marked).erase(column, 1);
    check_error([&] { lift_and_run(header); }, {fmt::format("ops.hpp:2:{}: ", column + 1), reason});
  }
}

TEST_CASE("a call that cannot be made says why") {
  const std::string header =
      "namespace act { float mish(float x) { return x; } unsigned bits(float) { return 1; } }";
  check_error([&] { lift_and_run(header, "act::mesh"); }, {"act::mesh(f32)", "did you mean 'mish'"});
  check_error([&] { lift_and_run(header, "act::bits"); }, {"unsigned"});
  check_error([&] { lift_and_run(header, "act::mish(1) + act::mish"); }, {"must be a C++ name"});
  check_error([] { custom::make_lifter({.files = {"absent.hpp"}}); }, {"no header 'absent.hpp'"});
}

TEST_CASE("unrolling has a limit") {
  const std::string header =
      "float f(float x) { for (int i = 0; i < 999; ++i) for (int k = 0; k < 999; ++k) x += x; return x; }";
  check_error([&] { lift_and_run(header); }, {"ops.hpp:1:", "make the loops shorter"});
}

TEST_CASE("an arm that is taken raises its run-time error") {
  check_error([] { lift_and_run("int f(float x) { return x < 1 ? 7 / int(x) : 0; }"); },
              {"integer division by zero at ops.hpp:1"});
  check_error([] { lift_and_run("int f(float x) { return 1 << int(x); }"); },
              {"outside 0 to 31 at ops.hpp:1"});
  check_error([] { lift_and_run("constexpr int t[] = {1, 2}; int f(float x) { return t[int(x)]; }"); },
              {"index is out of range at ops.hpp:1"});
}

TEST_CASE("a constant argument may bound a loop, and still has a gradient") {
  const Folder folder;
  const auto lifter = custom::make_lifter(
      {.files = {folder.write(
           "ops.hpp", "float f(float x, int n) { float y = 1; while (n-- > 0) y *= x; return y; }")}});
  ir::Graph graph;
  const ir::Value x = splat(graph, {DType::f32, {2}}, ir::Literal::of(2));
  const ir::Value y = lifter->lift("f", {x, splat(graph, {DType::f32}, ir::Literal::of(3))});
  const ir::Value slope = gradients(y, full_like(y, 1), {x})[0];
  graph.results = {{ir::Role::output, "", y.id()}, {ir::Role::output, "", slope.id()}};
  const auto results = evaluate(graph, {});
  CHECK(results[0].as_double(1) == 8);
  CHECK(results[1].as_double(1) == 12);
}

TEST_CASE("-I and -D reach Clang, and the user's headers are listed") {
  const Folder folder;
  const fs::path inner = folder.write("include/gain.hpp", "#include <cfloat>\nconstexpr float gain = GAIN;");
  const fs::path outer = folder.write(
      "ops.hpp", "\xEF\xBB\xBF#include <gain.hpp>\r\nfloat f(float x) { return x * gain * ON; }\r\n");
  const auto lifter = custom::make_lifter({{outer}, {inner.parent_path()}, {"GAIN=2.5F", "ON"}});
  Lifted lifted(*lifter, "f", std::vector{2.0F});
  CHECK(lifted.evaluate<float>(lifted.result)[0] == 5);
  CHECK(lifter->files_read() == std::vector{outer, inner});
}

TEST_CASE("source is verified against its header, from memory") {
  const Folder folder;
  const std::vector directories{folder.write("include/base.hpp", "using Real = float;").parent_path()};
  const custom::SourceFile header{"out/net.hpp", "#include <base.hpp>\nReal run();"};
  CHECK_NOTHROW(custom::verify_source({"out/net.cpp", "#include \"net.hpp\"\nReal run() { return 1; }"},
                                      header, directories));
  check_error(
      [&] {
        custom::verify_source({"out/net.cpp", "#include \"net.hpp\"\nint run();"}, header, directories);
      },
      {"out/net.cpp:2:5: ", "net.hpp:2:6: note: previous declaration"});
}

}  // namespace
}  // namespace ingot::test
