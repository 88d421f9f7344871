// What the rewrites achieve together, seen in the Program.
#include "codegen/emit.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

using ir::Kernel;
using ir::Program;

TEST_CASE("a product stays in its loop where leaving would store far more than the loop reads and gives") {
  const std::string out = GENERATE("matmul(v, next)", "matmul(fixed, next)", "slice(next, axis=1, stop=1)",
                                   "max(matmul(reshape(k, shape=[batch,1,128]), wide), axes=[2])",
                                   "max(matmul(mul(k, v), square), axes=[2])");
  CAPTURE(out);
  const std::string text = R"(
    start: f32[batch,128,128]; k: f32[batch,4096,128,1]; v: f32[batch,4096,1,128];
    fixed: f32[1,128]; wide: f32[128,8192]; square: f32[128,128];
    def cell(m, k, v, fixed, wide, square) -> next, out { next = add(m, mul(k, v)); out = )" +
                           out + R"(; }
    s = scan(start, k, v, fixed, wide, square, function=cell, sequences=2); y = identity(s.out))";
  CHECK(compiled(text, {}, 1).entries[0].programs[0].memory.bytes(1, 1) < 8 << 20);
}

TEST_CASE("a sparse net computes no dense features, no concat and no other bucket") {
  for (const Program& program : programs(perspective_net())) {
    for (const ir::Function& function : program.functions) {
      INFO(to_string(program, function));
      CHECK(count_kernels<ir::cpu::Product>(function.body) == 0);
      for_each_kernel(function.body, [&](const Kernel& kernel) {
        for (const ir::Port& port : kernel.ports) {
          const ir::Shape& shape = program.buffers[port.access.buffer].type.shape;
          if (ir::is_batched(shape) && port.use != ir::Port::scratch) CHECK(ir::count(shape).at(1) <= 128);
        }
      });
    }
  }
}

TEST_CASE("only the products of a carry stay in a scan's loops") {
  Index inside = 0;
  const Program program = fused_training(recurrent(100));
  const auto count_in = [&](const ir::Statement& statement) {
    if (statement.as<ir::StepLoop>() != nullptr) inside += count_kernels<ir::cpu::Product>(statement.body);
  };
  for (const ir::Statement& statement : program.functions[0].body) {
    count_in(statement);
    std::ranges::for_each(statement.body, count_in);
  }
  INFO(to_string(program, program.functions[0]));
  CHECK(inside == 2);  // one forward, and one backward
}

TEST_CASE("an update of one row of a large state costs that row") {
  const Program program = inference(R"(
    state cache: f32[10000,64]; at: i32[1]; row: f32[1,64];
    more = scatter_add(cache, at, row); next cache = more; y = gather(more, at))");
  const ir::Function& infer = program.functions[1];
  CHECK(infer.workspace_bytes < 4096);
  for (const ir::Block* block : {&infer.body, &infer.commit, &infer.rollback}) {
    for_each_kernel(*block,
                    [](const Kernel& kernel) { CHECK(ir::count(kernel.axis_groups()[0]).fixed() <= 64); });
  }
}

TEST_CASE("a scan that changes nothing leaves no loop") {
  const ir::Compiled result = compiled(R"(
    h: f32[4]; xs: f32[3,4];
    def keep(carry, x) -> same { same = identity(carry); }
    run = scan(h, xs, function=keep, carries=1, sequences=1, axis=0); y = neg(run.same))");
  CHECK(occurrences(codegen::emit(result).source, "for (") == 0);
}

}  // namespace
}  // namespace ingot::test
