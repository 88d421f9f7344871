#include <algorithm>
#include <limits>
#include <memory>

#include "ingot/tensor_file.hpp"
#include "tests/runtime/training/run.hpp"
#include "training/update.hpp"

namespace training_test {
namespace {

using namespace ingot;

TEST_CASE("the optimisers match PyTorch over 100 steps") {
  const std::pair<std::string, Optimiser::Method> cases[] = {
      {"sgd", Sgd{.learning_rate = 0.02}},
      {"momentum", Sgd{.learning_rate = 0.02, .weight_decay = 0.1, .momentum = 0.9}},
      {"nesterov", Sgd{.learning_rate = 0.02, .momentum = 0.9, .nesterov = true}},
      {"adamw", AdamW{.learning_rate = 0.02}},
      {"adamw_tuned",
       AdamW{.learning_rate = 0.02, .weight_decay = 0.3, .beta1 = 0.8, .beta2 = 0.9, .epsilon = 0.1}},
      {"radam", RAdam{.learning_rate = 0.02, .weight_decay = 0.1}},
      {"radam_decoupled",
       RAdam{.learning_rate = 0.02, .weight_decay = 0.1, .epsilon = 0.1, .decoupled_weight_decay = true}},
      {"ranger", recorded_ranger()},
  };
  for (const auto& [name, method] : cases) {
    Run run(method);
    run.train_to(100);
    check_against_pytorch(run.params, name);
  }
}

TEST_CASE("settings, norm clipping and a schedule together match PyTorch") {
  Run run(AdamW{.learning_rate = Schedule::cosine(0.02, 0, 100), .weight_decay = 0.1},
          {.settings = {{.pattern = "f*", .frozen = true},
                        {.pattern = "fc.*", .frozen = false},
                        {.pattern = "*.bias", .learning_rate_scale = 3, .weight_decay = 0},
                        {.pattern = "*c*ei*t", .min = -0.25, .max = 0.5}},
           .max_grad_norm = 5.5});
  run.train_to(100);
  check_against_pytorch(run.params, "settings", 2e-6);
}

TEST_CASE("the schedules match PyTorch") {
  TensorFile file;
  succeeds(read_safetensors(recorded("schedules.safetensors"), file));
  const std::pair<std::string, Schedule> cases[] = {
      {"step", Schedule::step(0.1, 0.5, 30)},
      {"linear", Schedule::linear(0.1, 0.01, 80)},
      {"cosine", Schedule::cosine(0.1, 0.01, 100)},
      {"warm_up", Schedule::step(0.1, 0.5, 30).with_warm_up(10)},
  };
  for (const auto& [name, schedule] : cases) {
    const auto expected = file.tensors.at(name).values<double>();
    for (int step = 0; step < 100; ++step) CHECK(std::abs(schedule(step) - expected[step]) < 1e-14);
  }
  CHECK(Schedule::cosine(0.1, 0.01, 100)(150) == 0.01);
  CHECK(Schedule(0.5).with_warm_up(0)(0) == 0.5);
}

TEST_CASE("the learning rate can be any function, and can be replaced") {
  Run run(Sgd{.learning_rate = [](std::int64_t steps) { return steps < 2 ? 0.5 : 0.25; }});
  CHECK(run.optimiser.learning_rate() == 0.5);
  run.train_to(2);
  CHECK(run.optimiser.learning_rate() == 0.25);
  const model::Params before = run.params;
  run.optimiser.set_learning_rate(0);
  run.train_to(3);
  CHECK(run.params == before);
}

TEST_CASE("a step with a gradient that is not finite changes nothing") {
  Run steady(recorded_ranger());
  Run upset(recorded_ranger());
  upset.train_to(5);
  upset.grads.fc_weight[3] = std::numeric_limits<float>::quiet_NaN();
  upset.grads.phase[1].imag(-std::numeric_limits<double>::infinity());
  fails(upset.optimiser.step(), "not finite in 'fc.weight', 'phase'; the step changed nothing");
  CHECK(upset.optimiser.steps() == 5);
  upset.train_to(20);
  steady.train_to(20);
  CHECK(upset.params == steady.params);
}

TEST_CASE("a gradient whose square overflows is clipped like any other") {
  Run run(Sgd{.learning_rate = 1}, {.max_grad_norm = 1});
  run.params = {};
  run.grads.fc_weight[0] = 3e30F;
  run.grads.fc_weight[34] = -4e30F;
  succeeds(run.optimiser.step());
  CHECK(run.optimiser.grad_norm() == Approx(5e30));
  CHECK(run.params.fc_weight[0] == Approx(-0.6));
  CHECK(run.params.fc_weight[34] == Approx(0.8));
}

TEST_CASE("an entry's optimiser neither reads nor decays the other parameters") {
  Run run(AdamW{.weight_decay = 10}, {.trained = model::dense_trained});
  const model::Params before = run.params;
  run.grads.filter[0] = std::numeric_limits<float>::quiet_NaN();
  succeeds(run.optimiser.step());
  CHECK(run.params.fc_weight != before.fc_weight);
  CHECK(run.params.filter == before.filter);
  CHECK(run.params.phase == before.phase);

  const model::Params after = run.params;
  const model::Empty no_grads;
  succeeds(Optimiser(run.params, no_grads, AdamW{}).step());
  succeeds(Optimiser(run.params, run.grads, AdamW{}, {.trained = std::array<std::string_view, 0>{}}).step());
  CHECK(run.params == after);
}

TEST_CASE("impossible settings are reported by every step") {
  const auto refused = [](const Optimiser::Method& method, const OptimiserOptions& options,
                          const char* cause) {
    Run run(method, options);
    model::set_gradients(run.params, run.grads, 0);
    fails(run.optimiser.step(), cause);
    CHECK(run.params == recorded_params("start"));
  };
  refused(Sgd{.learning_rate = -1}, {}, "learning rate must be finite");
  refused(Sgd{.learning_rate = Schedule::step(1, 0.5, 0).with_warm_up(5)}, {}, "a period of at least 1");
  refused(Sgd{.nesterov = true}, {}, "nesterov needs a momentum");
  refused(AdamW{.weight_decay = -1}, {}, "weight_decay");
  refused(AdamW{.beta2 = 1}, {}, "beta2");
  refused(RAdam{.epsilon = 0}, {}, "epsilon");
  refused(Ranger{.beta1 = -1}, {}, "beta1");
  refused(Ranger{.lookahead_period = 0}, {}, "lookahead_period");
  refused(Sgd{}, {.max_grad_norm = 0}, "max_grad_norm");
  refused(Sgd{}, {.threads = {0}}, "at least 1 thread");
  refused(Sgd{}, {.settings = {{.pattern = "fc_weight"}}}, "'fc_weight' matches no parameter");
  refused(Sgd{}, {.settings = {{.pattern = "fc.bias*s"}}}, "matches no parameter");
  refused(Sgd{}, {.settings = {{.pattern = "*", .min = 1, .max = -1}}},
          "'fc.weight': min must be at most max");
  refused(Sgd{}, {.trained = std::array<std::string_view, 1>{"table"}}, "'table', which has no gradient");

  model::Params params;
  model::Grads grads;
  fails(Optimiser(grads, params, Sgd{}).status(), "pass Params and then Grads");
  fails(Optimiser(params, params, Sgd{}).status(), "also passed as Grads");
}

struct Wide {
  alignas(64) std::array<float, 60'003> weights{};

  static constexpr std::array<TensorInfo, 1> tensors() { return {{{"weights", DType::f32, 1, {60'003}, 0}}}; }
};

std::unique_ptr<Wide> train_wide(Threads threads) {
  auto params = std::make_unique<Wide>();
  auto grads = std::make_unique<Wide>();
  params->weights.fill(1);
  Optimiser optimiser{
      *params, *grads, Ranger{.learning_rate = 0.1}, {.max_grad_norm = 1, .threads = threads}};
  for (int step = 0; step < 7; ++step) {
    model::set_gradients<float>(params->weights, grads->weights, step);
    succeeds(optimiser.step());
  }
  return params;
}

TEST_CASE("a large parameter gets the same bits from any number of threads") {
  struct Backwards final : ThreadPool {
    void run(int count, Task task, void* context) override {
      tasks += count;
      while (count-- > 0) task(context, count);
    }
    int tasks = 0;
  } pool;
  const auto alone = train_wide({1});
  CHECK((train_wide({2})->weights == alone->weights));
  CHECK((train_wide({3, &pool})->weights == alone->weights));
  CHECK(pool.tasks > 0);

  // The gradients repeat every 23 elements, so the weights must too, across chunks and into the tail.
  CHECK(alone->weights[0] != 1);
  CHECK(std::equal(alone->weights.begin() + 23, alone->weights.end(), alone->weights.begin()));
}

TEMPLATE_TEST_CASE("every instruction set gives the same bits", "", float, double) {
  const training::Update update{.grad_scale = 0.7,
                                .coupled_decay = 0.1,
                                .first_keep = 0.9,
                                .first_take = 0.1,
                                .second_keep = 0.99,
                                .second_take = 0.01,
                                .weight_keep = 0.999,
                                .step_size = 0.3,
                                .epsilon = 1e-8,
                                .adaptive = true,
                                .lookahead_rate = 0.4,
                                .min = -1,
                                .max = 0.3};
  const auto outcome = [&](const training::Loops& loops) {
    constexpr std::size_t count = 157;
    std::vector<TestType> values(5 * count);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = 1 / std::sqrt(static_cast<TestType>(i + 1));
    const auto part = [&](std::size_t index) { return reinterpret_cast<std::byte*>(&values[index * count]); };
    const training::Chunk chunk{sizeof(TestType) == 8, count, part(0), part(1), part(2), part(3), part(4)};
    loops.apply(update, chunk);
    double squares = 0;
    for (std::size_t i = count; i < 2 * count; ++i) squares += values[i] * values[i];
    CHECK(loops.grad_norm(chunk) == Approx(std::sqrt(squares)));
    return std::pair(loops.grad_norm(chunk), values);
  };
  const auto builds = training::supported_loops();
  for (const training::Loops& loops : builds) CHECK(outcome(loops) == outcome(builds.front()));
}

}  // namespace
}  // namespace training_test
