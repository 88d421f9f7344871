// What fusion, tiling, the planner and the emitter promise, seen in the Program and in its source.
#include <fmt/format.h>

#include "codegen/emit.hpp"
#include "compiler/pipeline.hpp"
#include "ir/footprint.hpp"
#include "passes/lower/program_passes.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"

namespace ingot::test {
namespace {

using ir::Kernel;
using ir::Program;

ir::Compiled compiled(const std::string& text, const passes::Options& options = {}, Index max_batch = 256) {
  return compiler::compile(module_of(text, max_batch), {options}).compiled;
}

std::vector<Program> programs(const std::string& text) { return compiled(text).entries[0].programs; }

Program inference(const std::string& text, const passes::Options& options = {}) {
  return compiled(text, options).entries[0].programs.front();
}

Program fused_training(const std::string& text, const passes::Options& options = {}, Index max_batch = 256) {
  return compiled(text, options, max_batch).entries[0].programs.back();
}

Index count_kernels(const ir::Block& block, Kernel::Kind kind) {
  Index count = 0;
  for_each_kernel(block, [&](const Kernel& kernel) { count += kernel.kind == kind ? 1 : 0; });
  return count;
}

Index occurrences(std::string_view text, std::string_view word) {
  Index count = 0;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST_CASE("row-wise composites are one kernel each, also when written from primitives") {
  const std::string value = GENERATE(
      "y = softmax(x)", "y = log_softmax(x, gt(x, 0))", "y = layer_norm(x, gain, bias)",
      "y = rms_norm(x, gain)", "y = gelu(x)", "y = gelu_tanh(x)", "y = cross_entropy(x, label)",
      "e = exp(sub(x, max(x, axes=[1], keepdims=true))); y = div(e, sum(e, axes=[1], keepdims=true))",
      "c = sub(x, mean(x, axes=[1], keepdims=true)); v = mean(mul(c, c), axes=[1], keepdims=true);"
      "y = add(mul(div(c, sqrt(add(v, 1e-5))), gain), bias)",
      "y = mul(mul(x, rsqrt(add(mean(square(x), axes=[1], keepdims=true), 1e-6))), gain)",
      "y = mul(mul(0.5, x), add(1, tanh(mul(0.79788, add(x, mul(0.044715, pow(x, 3)))))))",
      "y = sub(logsumexp(x, axes=[1]), sum(mul(x, target), axes=[1]))");
  const std::string text =
      "x: f32[batch,40]; target: f32[batch,40]; label: i32[batch]; gain: f32[40]; bias: f32[40];" + value;
  const Program program = inference(text);
  INFO(value << '\n' << to_string(program, program.functions[1]));
  CHECK(kernel_count(program.functions[1]) == 1);
  CHECK(kernel_count(inference(text, {.disabled = {"fuse-kernels"}}).functions[1]) > 1);
}

TEST_CASE("a bias and an activation join their product, which reads its operands through views") {
  const std::string value = GENERATE("d = dense(x, size=32); y = gelu(d)",
                                     "y = matmul(slice(x, start=60, stop=-1000, step=-2), transpose(w))");
  CAPTURE(value);
  CHECK(kernel_count(inference("x: f32[batch,64]; w: f32[20,31];" + value).functions[1]) == 1);
}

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

const std::string perspective_net = R"(
  us: i16[batch,32]; them: i16[batch,32]; bucket: i32[batch]; target: f32[batch,1];
  own = dense(multi_hot(us, size=768), size=128, share=table);
  other = dense(multi_hot(them, size=768), size=128, share=table);
  all = dense(screlu(concat(own, other)), size=128);
  last = dense(crelu(select(all, bucket, buckets=8)), size=8);
  y = sigmoid(select(last, bucket, buckets=8));
  loss = mean(abs_pow(sub(y, target), power=2.6));
)";

TEST_CASE("a sparse net computes no dense features, no concat and no other bucket") {
  for (const Program& program : programs(perspective_net)) {
    for (const ir::Function& function : program.functions) {
      INFO(to_string(program, function));
      CHECK(count_kernels(function.body, Kernel::product) == 0);
      for_each_kernel(function.body, [&](const Kernel& kernel) {
        for (const ir::Port& port : kernel.ports) {
          const ir::Shape& shape = program.buffers[port.access.buffer].type.shape;
          if (ir::is_batched(shape) && port.use != ir::Port::scratch) CHECK(ir::count(shape) <= 128);
        }
      });
    }
  }
}

TEST_CASE(
    "a table's gradient is packed, once for all its readers, if the batch is large or the table strided") {
  const auto unpackings = [](const std::string& net, Index max_batch) {
    const Program program = fused_training("i: i32[batch,4]; j: i32[batch,4];" + net, {}, max_batch);
    return count_kernels(program.functions[0].body, Kernel::unpack_table);
  };
  const std::string sides =
      "y = mul(matmul(multi_hot(i, size=64), t), matmul(multi_hot(j, size=64), t)); loss = sum(y)";
  CHECK(unpackings("t: f32[64,16];" + sides, 1024) == 1);
  CHECK(unpackings("t: f32[64,16];" + sides, 16) == 0);
  CHECK(unpackings("w: f32[16,64]; t = transpose(w);" + sides, 16) == 1);
}

TEST_CASE("with tiles, the workspace of a sparse net does not grow with the batch") {
  const auto bytes = [](Index max_batch, const passes::Options& options = {}) {
    return fused_training(perspective_net, options, max_batch).functions[0].workspace_bytes;
  };
  CHECK(bytes(163'840) == bytes(16'384));
  CHECK(bytes(163'840, {.disabled = {"tile-batch"}}) > 5 * bytes(163'840));
}

TEST_CASE("what depends on parameters alone is done in prepare, or before the tiles") {
  const std::string text = R"(
    i: i32[batch,4]; w: f32[64,16]; shared: f32[8,16];
    y = matmul(multi_hot(i, size=64), exp(add(w, tile(shared, reps=[8,1])))); loss = sum_squares(y))";
  for (const Program& program : programs(text)) {
    for (const ir::Statement& statement : program.functions.back().body) {
      if (statement.kind != ir::Statement::tiles && program.functions.back().kind != ir::Function::infer)
        continue;
      for (const ir::BufferId id : ir::Footprint(statement).all())
        CHECK(program.buffers[id].name != "shared");
    }
  }
}

std::string layers(int count) {
  std::string text = R"(
    def block(x) -> out { up = dense(layer_norm(x), size=48); down = dense(gelu(up), size=16); out = add(x, down); }
    x: f32[batch,16]; b0 = call(x, function=block);)";
  for (int i = 1; i < count; ++i) text += fmt::format("b{} = call(b{}.out, function=block);", i, i - 1);
  return text + fmt::format("y = identity(b{}.out); loss = sum_squares(y)", count - 1);
}

TEST_CASE("results that do not wait for a row's last reduction are stored in its sweep") {
  const auto own_sweeps = [](const std::string& text) {
    return occurrences(codegen::emit(compiled("x: f32[batch,40]; e = exp(x);" + text)).source, "row.each");
  };
  CHECK(own_sweeps("s = sum(e, axes=[1], keepdims=true); y = concat(e, s)") == 0);
  CHECK(own_sweeps("y = div(e, sum(e, axes=[1], keepdims=true))") > 0);
}

TEST_CASE("inlined kernels are kept apart only where memory holds several types") {
  const auto barriers = [](const std::string& dtype) {
    const std::string text = fmt::format(
        "state w: f32[4,4]; u = cast(matmul(matmul(w, w), w), dtype={}); y = matmul(matmul(u, u), u)", dtype);
    return occurrences(codegen::emit(compiled(text)).source, "TypeBarrier");
  };
  CHECK(barriers("f32") == 0);
  CHECK(barriers("f64") > 0);
}

TEST_CASE("equal kernels are emitted once") {
  const auto definitions = [](int count) {
    return occurrences(codegen::emit(compiled(layers(count))).source, "const rt::Scope& scope");
  };
  REQUIRE(definitions(4) > 10);
  CHECK(definitions(12) == definitions(4));
}

TEST_CASE("a tile of the whole batch reuses what forward left, and its threads' buffers stay apart") {
  constexpr Index rows = 32;
  const Program program = compiled(R"(
    x: f32[batch,16]; a = dense(x, size=64); b = dense(tanh(a), size=64); c = dense(tanh(b), size=48);
    d = dense(tanh(c), size=32); y = dense(tanh(d), size=4); loss = sum_squares(y))",
                                   {}, rows)
                              .entries[0]
                              .programs[1];
  CHECK(program.memory.tile_per_row == 0);
  const ir::Function& backward = program.functions.back();
  CHECK(backward.workspace_bytes <= backward.live_bytes + backward.live_bytes / 20);

  const auto loop = std::ranges::find(backward.body, ir::Statement::tiles, &ir::Statement::kind);
  REQUIRE(loop != backward.body.end());
  std::multimap<Index, Index> places;
  for (const ir::BufferId id : ir::Footprint(*loop).all()) {
    const ir::Buffer& buffer = program.buffers[id];
    if (buffer.home == ir::Home::batch)
      places.emplace(buffer.end(rows) - buffer.bytes * rows, buffer.end(rows));
  }
  Index free = 0;
  for (const auto& [start, end] : places) CHECK(start >= std::exchange(free, end));
}

TEST_CASE("the planner reuses memory, to within 5% of what is live at once") {
  for (const Program& program : programs(layers(6))) {
    const ir::Function& function = program.functions.back();
    CAPTURE(function.name());
    CHECK(function.workspace_bytes >= function.live_bytes);
    CHECK(function.workspace_bytes * 100 <= function.live_bytes * 105);
  }
  const auto bytes = [](int count, const passes::Options& options) {
    return inference(layers(count), options).functions[1].workspace_bytes;
  };
  CHECK(bytes(12, {.disabled = {"tile-batch"}}) == bytes(4, {.disabled = {"tile-batch"}}));
  CHECK(bytes(12, {.disabled = {"reuse-memory"}}) > 5 * bytes(12, {}));
}

TEST_CASE("the check of a memory plan notices live buffers that overlap") {
  Program program = fused_training(layers(2));
  passes::verify_memory(program);
  for (ir::Buffer& buffer : program.buffers) buffer.offset = buffer.offset_per_row = 0;
  CHECK_THROWS_AS(passes::verify_memory(program), std::logic_error);
}

std::string recurrent(Index steps) {
  return fmt::format(R"(
    def cell(h, x) -> next, out {{
      in = dense(x, size=32); own = dense(h, size=32); next = tanh(add(in, own)); out = dense(next, size=16);
    }}
    h: f32[batch,32]; x: f32[batch,{},8]; s = scan(h, x, function=cell); y = identity(s.out); loss = sum_squares(y))",
                     steps);
}

TEST_CASE("a scan's source does not grow with its steps") {
  const auto statements = [](Index steps) {
    return occurrences(codegen::emit(compiled(recurrent(steps))).source, ";");
  };
  CHECK(statements(100'000) == statements(1'000));
}

TEST_CASE("a scan fetches its sequences ahead, unless their steps are very short or very long") {
  const auto prefetches = [](Index width) {
    const std::string text = fmt::format(R"(
      h: f32[batch,{0}]; xs: f32[batch,100,{0}];
      def cell(carry, x) -> more {{ more = tanh(add(carry, x)); }}
      run = scan(h, xs, function=cell, carries=1, sequences=1); y = neg(run.more))",
                                         width);
    return occurrences(codegen::emit(compiled(text, {}, 4)).source, "prefetch_step");
  };
  CHECK(prefetches(32) == 1);
  CHECK(prefetches(1) == 0);
  CHECK(prefetches(1024) == 0);
}

TEST_CASE("only the products of a carry stay in a scan's loops") {
  Index inside = 0;
  const Program program = fused_training(recurrent(100));
  const auto count_in = [&](const ir::Statement& statement) {
    if (statement.kind == ir::Statement::steps) inside += count_kernels(statement.body, Kernel::product);
  };
  for (const ir::Statement& statement : program.functions[0].body) {
    count_in(statement);
    std::ranges::for_each(statement.body, count_in);
  }
  INFO(to_string(program, program.functions[0]));
  CHECK(inside == 2);  // one forward, and one backward
}

TEST_CASE("a carry that is kept for backward is never copied") {
  const Program program = fused_training(recurrent(100), {.disabled = {"tile-batch"}});
  INFO(to_string(program, program.functions[0]));
  const auto forward =
      std::ranges::find(program.functions[0].body, ir::Statement::steps, &ir::Statement::kind);
  REQUIRE(forward != program.functions[0].body.end());
  for_each_kernel(forward->body, [](const Kernel& kernel) { CHECK(purpose(kernel) != "copy"); });
}

TEST_CASE("an update of one row of a large state costs that row") {
  const Program program = inference(R"(
    state cache: f32[10000,64]; at: i32[1]; row: f32[1,64];
    more = scatter_add(cache, at, row); next cache = more; y = gather(more, at))");
  const ir::Function& infer = program.functions[1];
  CHECK(infer.workspace_bytes < 4096);
  for (const ir::Block* block : {&infer.body, &infer.commit, &infer.rollback}) {
    for_each_kernel(*block, [](const Kernel& kernel) { CHECK(ir::count(kernel.axes[0]) <= 64); });
  }
}

TEST_CASE("a scan that changes nothing leaves no loop") {
  const ir::Compiled result = compiled(R"(
    h: f32[4]; xs: f32[3,4];
    def keep(carry, x) -> same { same = identity(carry); }
    run = scan(h, xs, function=keep, carries=1, sequences=1, axis=0); y = neg(run.same))");
  CHECK(occurrences(codegen::emit(result).source, "for (") == 0);
}

TEST_CASE("the next state is stored directly, unless the old one may still be needed") {
  const auto copies = [](const std::string& text) {
    return inference("state h: f32[4,4]; x: f32[4,4]; at: i32[1];" + text).functions[1].commit.size();
  };
  CHECK(copies("more = tanh(add(h, x)); next h = more; y = matmul(more, x)") == 0);
  CHECK(copies("more = tanh(add(h, x)); next h = more; y = gather(more, at)") == 1);  // it may fail
  CHECK(copies("more = tanh(add(h, x)); next h = more; y = matmul(more, h)") == 1);
  CHECK(copies("more = add(transpose(h), x); next h = more; y = sum(more)") == 1);
  CHECK(copies("more = matmul(h, x); next h = more; y = sum(more)") == 1);
}

TEST_CASE("only a small net has kernels of its own for one row") {
  const auto source = [](int width) {
    return codegen::emit(
               compiled(fmt::format("x: f32[batch,{0}]; w: f32[{0},{0}]; y = tanh(matmul(x, w))", width)))
        .source;
  };
  CHECK(occurrences(source(64), "only_row") == 1);
  CHECK(occurrences(source(512), "only_row") == 0);
}

}  // namespace
}  // namespace ingot::test
