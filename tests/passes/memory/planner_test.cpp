// What the memory plan promises.
#include "ir/program/footprint.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

using ir::Program;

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

  const auto loop =
      std::ranges::find_if(backward.body, [](const ir::Statement& s) { return s.as<ir::TileLoop>(); });
  REQUIRE(loop != backward.body.end());
  std::multimap<Index, Index> places;
  for (const ir::BufferId id : ir::Footprint(*loop).all()) {
    const ir::Buffer& buffer = program.buffers[id];
    if (buffer.home == ir::Home::batch) places.emplace(buffer.offset.at(rows), buffer.end().at(rows));
  }
  Index free = 0;
  for (const auto& [start, end] : places) CHECK(start >= std::exchange(free, end));
}

TEST_CASE("the planner reuses memory, to within 5% of what is live at once") {
  for (const Program& program : programs(layers(6))) {
    const ir::Function& function = program.functions.back();
    CAPTURE(function.name);
    CHECK(function.workspace_bytes >= function.live_bytes);
    CHECK(function.workspace_bytes * 100 <= function.live_bytes * 105);
  }
  const auto bytes = [](int count, const passes::Options& options) {
    return inference(layers(count), options).functions[1].workspace_bytes;
  };
  CHECK(bytes(12, without("tile-batch")) == bytes(4, without("tile-batch")));
  CHECK(bytes(12, without("reuse-memory")) > 5 * bytes(12, {}));
}

TEST_CASE("the workspace follows the sizes that it is made for, as in a graph for those alone") {
  const auto bytes = [](const std::string& range, Index time) {
    const Program program =
        inference("dim time = " + range + R"(; x: f32[batch,time,32]; q = dense(x, size=32);
      wide = dense(attention(q, x, x), size=128); y = dense(tanh(wide), size=32))");
    ir::DimValues dims = 1;
    dims["time"] = time;
    return program.memory.at(dims).bytes(1, 1);
  };
  for (const Index time : {16, 128, 2048})
    CHECK(bytes("1:2048", time) < 2 * bytes(std::to_string(time), time));
}

TEST_CASE("a fixed first axis is tiled like the batch") {
  const auto bytes = [](const std::string& rows) {
    return fused_training("input x: f32[" + rows + R"(,784]; a = dense(x, size=1024);
      b = dense(relu(a), size=16); loss = sum_squares(b))",
                          {}, 1024)
        .functions[0]
        .workspace_bytes;
  };
  CHECK(bytes("1024") == bytes("batch"));
}

TEST_CASE("state that grows is not copied") {
  const Program program = inference(R"(dim past = 0:999; dim fresh = 1:4; state keys: f32[2,past,64];
    input more: f32[2,fresh,64]; all = concat(keys, more, axis=1); next keys = all; y = sum(all, axes=[1]))");
  CHECK(program.functions[1].workspace_bytes <= 2 * 4 * 64 * 4);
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

}  // namespace
}  // namespace ingot::test
