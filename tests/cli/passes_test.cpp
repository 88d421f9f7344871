// `ingot opt` and `ingot passes`.
#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {

constexpr std::string_view negated_sum = R"(%a: f32[4] = argument() role=input name="a"
%b: f32[4] = argument() role=input name="b"
%minus: f32[4] = neg(%b)
%y: f32[4] = add(%a, %minus)
output "y" = %y
)";

TEST_CASE_METHOD(Sandbox, "opt runs just the chosen passes, and reads what it prints") {
  write("sum.txt", negated_sum);
  expect(ingot({"opt", "sum.txt", "--passes", "fold-constants"}), 0, {"neg(%1)", "add(%0, %2)"});
  expect(ingot({"opt", "sum.txt", "--passes", "fold-constants,simplify-algebra"}), 0,
         {"%2: f32[4] = sub(%0, %1)"});

  write("net.txt", ingot({"opt", "net.json", "--training"}).output);
  CHECK_THAT(read("net.txt"), Catch::Contains("param_grad \"w\""));
  const std::string passes = "remove-trivial-nodes,expand-for-gradient,merge-common-subexpressions";
  CHECK(ingot({"opt", "net.txt", "--passes", passes}).output ==
        ingot({"opt", "net.json", "--training", "--passes", passes}).output);
}

TEST_CASE_METHOD(Sandbox, "opt prints the lowest level that a chosen pass works on") {
  write("sum.txt", negated_sum);
  expect(ingot({"opt", "sum.txt", "--passes", "fuse-kernels"}), 0, {"infer:\n  map [4]", "= neg(v"});
  expect(ingot({"opt", "net.json", "--passes", "tile-batch"}), 0, {"for each tile"});
  expect(ingot({"opt", "net.json", "--entry", "draw"}), 0, {"random_bits"});
}

TEST_CASE_METHOD(Sandbox, "opt says what is wrong with its passes or its file") {
  write("sum.txt", negated_sum);
  expect(ingot({"opt", "sum.txt", "--passes", "fold-constant"}), 2, {"did you mean 'fold-constants'?"});
  expect(ingot({"opt", "sum.txt", "--passes", "tile-batch,fold-constants"}), 1, {"must come first"});
  expect(ingot({"opt", "sum.txt", "--training"}), 1, {"leave out"});
  write("bad.txt",
        "%0: f32[4] = argument() role=input name=\"a\"\n%1: f32[5] = neg(%0)\noutput \"y\" = %1\n");
  expect(ingot({"opt", "bad.txt"}), 1, {"bad.txt:2:", "neg"});
}

TEST_CASE("the list of passes in the docs is up to date") {
  expect(ingot({"passes"}), 0, {"fold-constants", "reuse-memory"});
  INFO("paste the output of `ingot passes --markdown` into docs/passes.md");
  CHECK(read(INGOT_SOURCE_DIR "/docs/passes.md").find(ingot({"passes", "--markdown"}).output) !=
        std::string::npos);
}

}  // namespace ingot::cli::test
