// The verifier of Programs notices what a pass could get wrong.
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

using ir::Kernel;
using ir::Program;

TEST_CASE("the check of a memory plan notices live buffers that overlap") {
  Program program = fused_training(layers(2));
  verify(program);
  for (ir::Buffer& buffer : program.buffers) buffer.offset = 0;
  CHECK_THROWS_AS(verify(program), std::logic_error);
}

TEST_CASE("the check of a Program notices a kernel that misuses its ports") {
  Program program = inference("x: f32[batch,4]; y = exp(x)");
  verify(program);
  const int mistake = GENERATE(0, 1, 2);
  for_each_kernel(program.functions[1].body, [&](Kernel& kernel) {
    if (mistake == 0) kernel.body.stores[0].to = *kernel.body.instructions[0].source();
    if (mistake == 1) kernel.ports.pop_back();
    if (mistake == 2) std::ranges::reverse(kernel.body.instructions);
  });
  CHECK_THROWS_WITH(verify(program), Catch::Contains("malformed"));
}

}  // namespace
}  // namespace ingot::test
