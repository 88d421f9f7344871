// The generated API: docs/generated-api.md, sizes.md, streaming.md and deployment.md.
#include <vector>

#include "model.hpp"

namespace {

using Code = ingot::Status::Code;

static_assert(net::max_batch == 4 && net::trained.size() == 2 && net::shrink::trained[0] == "table");
static_assert(std::is_trivially_copyable_v<net::Params> && std::is_trivially_copyable_v<net::Prepared>);
static_assert(net::Dims::least().past == 0 && net::Dims::most().time == 8 &&
              net::Dims{}.batch == ingot::unset);

template <class Struct>
ingot::TensorInfo info_of(std::string_view name) {
  for (const ingot::TensorInfo& info : Struct::tensors()) {
    if (info.name == name) return info;
  }
  return {};
}

void list_tensors() {
  const ingot::TensorInfo half = info_of<net::Params>("0.half");
  CHECK(half.dtype == ingot::DType::f16 && half.offset == offsetof(net::Params, n0_half));
  const ingot::TensorInfo table = info_of<net::Grads>("table");
  CHECK(table.rank == 2 && table.shape[0] == 3 && table.shape[1] == 4);
  CHECK(info_of<net::State>("norm.running_var").learned && !info_of<net::State>("calls").learned);
  CHECK(ingot::f16(0.5).bits == 0x3800 && ingot::bf16(0.5).bits == 0x3F00 && float(ingot::bf16(3.0)) == 3);
}

void start_afresh() {
  Model model;
  net::init(model.params, 7);
  CHECK(std::abs(model.params.line_w[1] + 5) < 0.1 && model.params.line_w[0] != model.params.line_w[1]);
  CHECK(model.params.line_b[0] == 0 && float(model.params.n0_half[1]) == 0.5F);
  for (const float entry : model.params.table) CHECK(entry >= 2 && entry <= 3);
  model.params = {};
  CHECK(are_near(model.params.line_w, {0, 0}));
}

void infer_in_own_memory() {
  Model model;
  constexpr net::Workspace::Options options{.batch = 2, .serves = ingot::Serves::infer};
  std::array<std::byte, net::Workspace::bytes(options)> memory{};
  net::Workspace workspace{memory, options};
  std::array<float, 2> y{};
  std::array<float, 4> norm{};
  float noise = -1, other_noise = -1;
  const net::Outputs out{.y = y, .norm = norm, .noise = noise};
  const ingot::Status status = net::infer(model.prepared, model.state, {.x = points}, out, workspace, 1);
  CHECK(status && status.code() == Code::ok);
  CHECK(are_near(y, {0, 1}) && are_near(norm, {0, 0, 1, 0.75}) && are_near(model.state.calls, {2, 20}));
  net::infer(model.prepared, model.state, {.x = points}, {.noise = other_noise}, workspace, 2).or_exit();
  CHECK(noise >= 0 && noise < 1 && other_noise >= 0 && other_noise != noise);

  const std::array<float, 6> three_rows{};
  CHECK(net::infer(model.prepared, model.state, {.x = three_rows}, {}, workspace, 0).code() == Code::refused);
  CHECK(!net::forward(model.params, model.state, examples, {}, workspace, 0));
  model.state = {};
  CHECK(are_near(model.state.calls, {1, 10}));
}

struct InTurn final : ingot::ThreadPool {
  void run(int count, Task task, void* context) override {
    for (int index = 0; index < count; ++index) task(context, index);
  }
};

void differentiate() {
  Model model;
  InTurn pool;
  net::Workspace first{{.threads = {.count = 2, .pool = &pool},
                        .serves = ingot::Serves::forward_and_backward | ingot::Serves::forward_backward,
                        .caller_flushes_denormals = true}};
  net::Workspace workspace = std::move(first);
  std::array<float, 4> of_x{};
  float loss = 0;
  net::zero_grads(model.grads);
  net::forward(model.params, model.state, examples, {.loss = loss}, workspace, 0).or_exit();
  net::backward(model.params, examples, model.grads, net::InputGrads{.x = of_x}, workspace).or_exit();
  CHECK(is_near(loss, 2.5) && are_near(model.grads.line_w, {5, 8}) && are_near(of_x, {-2, 1, 4, -2}));
  CHECK(are_near(model.state.norm_running_mean, {1.1, 2.15}));
  net::forward_backward(model.params, model.state, examples, {}, model.grads, {}, workspace, 0).or_exit();
  CHECK(are_near(model.grads.line_w, {10, 16}));

  net::shrink::Workspace own;
  std::array<ingot::f16, 2> half{};
  net::shrink::forward(model.params, model.state, {.x = points}, {.n0_half = half, .size = loss}, own)
      .or_exit();
  net::shrink::backward(model.params, {.x = points}, model.grads, {}, own).or_exit();
  CHECK(is_near(loss, 126.5) && is_near(model.grads.table[11], 11) && float(half[1]) == -3);
  net::shrink::zero_grads(model.grads);
  CHECK(model.grads.table[11] == 0 && is_near(model.grads.line_b[0], 2));
}

void grow_state() {
  Model model;
  net::remember::Workspace workspace{{.dims = {.tokens = 3}}};
  const std::array<std::int16_t, 3> words{7, 8, 9};
  std::vector<std::int16_t> all;
  for (int turn = 0; turn < 2; ++turn) {
    const net::Dims dims{.tokens = 3, .past = model.state.dims.past};
    all.resize(ingot::element_count(net::remember::OutputShapes::all(dims)));
    net::remember::infer(model.prepared, model.state, {.new_ = words, .dims = dims}, {.all = all}, workspace)
        .or_exit();
  }
  CHECK(are_near(all, {7, 8, 9, 7, 8, 9}) && model.state.dims.past == 6);
  CHECK(blames(net::remember::infer(model.prepared, model.state, {.new_ = words}, {}, workspace), "past"));
  model.state.dims.past = 1;
  net::remember::infer(model.prepared, model.state, {.new_ = words}, {}, workspace).or_exit();
  CHECK(model.state.dims.past == 4 && model.state.seen[1] == 7);
}

void stream() {
  Model model;
  net::live::Workspace workspace;
  std::array<float, 3> block{1, 2, 3};
  net::live::infer(model.prepared, model.state, {.signal = block}, {.echo = block}, workspace).or_exit();
  CHECK(are_near(block, {1, 3, 106}));
  net::State fork = model.state;
  for (net::State* state : {&model.state, &fork}) {
    std::array<float, 1> next{4};
    net::live::infer(model.prepared, *state, {.signal = next}, {.echo = next}, workspace).or_exit();
    CHECK(are_near(next, {210}));
  }
}

void search() {
  Model model;
  net::board::Workspace workspace;
  std::array<std::int16_t, 4> sums{};
  const std::array<std::int32_t, 2> features{0, 1}, beyond{0, 3};
  net::board::infer(model.prepared, model.state, {.features = features}, {.sums = sums}, workspace).or_exit();
  CHECK(are_near(sums, {20, 30, 40, 50}));

  net::board::Accumulator parent;
  net::board::accumulator_for::features child;
  const std::array<std::int32_t, 2> added{2, -1}, removed{0, -1};
  net::board::refresh_accumulator(model.prepared, features, parent).or_exit();
  net::board::update_accumulator(model.prepared, parent, {.added = added, .removed = removed}, child)
      .or_exit();
  const net::board::Accumulators accumulators{.features = {&child, 1}};
  net::board::infer(model.prepared, model.state, accumulators, {}, {.sums = sums}, workspace).or_exit();
  CHECK(are_near(sums, {60, 70, 80, 90}));

  const ingot::Status bad =
      net::board::infer(model.prepared, model.state, {.features = beyond}, {.sums = sums}, workspace);
  CHECK(bad.code() == Code::bad_data && blames(bad, "hot"));
  model.params.table[0] = 1e6F;
  CHECK(blames(net::prepare(model.params, model.prepared), "table"));
  const std::span<const ingot::Saturation> found = net::saturated(model.prepared);
  CHECK(found.size() == 1 && found[0].parameter == "table" && found[0].node == "table_q" &&
        found[0].count == 1);
}

void use_embedded_weights() {
  CHECK(are_near(net::embedded_params().line_w, {2, -1}));
  net::State state;
  CHECK(are_near(state.norm_running_var, {4, 16}));
  state.norm_running_var = {};
  net::load_embedded_state(state);
  net::Prepared prepared;
  net::prepare_embedded(prepared).or_exit();
  net::Workspace workspace;
  std::array<float, 4> norm{};
  net::infer(prepared, state, {.x = points}, {.norm = norm}, workspace, 0).or_exit();
  CHECK(are_near(norm, {0, 0, 1, 0.75}));
}

}  // namespace

void use_generated_code() {
  list_tensors();
  start_afresh();
  infer_in_own_memory();
  differentiate();
  grow_state();
  stream();
  search();
  use_embedded_weights();
}
