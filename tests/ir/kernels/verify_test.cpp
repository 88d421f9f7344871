// The verifier of Kernels notices what a pass could get wrong.
#include "compiler/pipeline.hpp"
#include "passes/fuse/phases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"

namespace ingot::test {
namespace {

TEST_CASE("the check of Kernels notices a value that is read before it is stored") {
  const ir::Module module = module_of("x: f32[batch,8]; w: f32[8,8]; y = matmul(exp(x), w)");
  ir::Graph graph = compiler::reference_graph(module, module.entries[0], false);
  passes::Manager manager;
  manager.run(passes::pipeline().as_written, graph);
  manager.run(passes::pipeline().to_primitives, graph);
  ir::Kernels kernels =
      as_functions(graph, passes::Functions::prepare_and_infer, ir::batch_up_to(module.max_batch));
  manager.fuse(kernels);

  std::vector<ir::kernels::Step>& steps = kernels.steps.back();
  SECTION("steps out of order") { std::ranges::reverse(steps); }
  SECTION("a result that no step stores") { steps.clear(); }
  CHECK_THROWS_WITH(verify(kernels), Catch::Contains("before it is stored"));
}

}  // namespace
}  // namespace ingot::test
