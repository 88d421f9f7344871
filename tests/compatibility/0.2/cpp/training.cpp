// Optimisers, schedules and checkpoints: docs/training.md.
#include "ingot/training.hpp"
#include "model.hpp"

namespace {

// Four optimisers take turns, so that one checkpoint holds each kind. record/net.py has the same run in
// PyTorch.
struct Run : Model {
  void train_until(std::int64_t last) {
    net::shrink::Workspace own;
    for (; round < last; ++round) {
      for (ingot::Optimiser* optimiser : {&sgd, &adamw, &radam}) {
        find_gradients();
        optimiser->step().or_exit();
      }
      net::shrink::zero_grads(grads);
      net::shrink::forward_backward(params, state, {.x = points}, {}, grads, {}, own).or_exit();
      ranger.step().or_exit();
    }
  }

  ingot::Result save(const char* path) {
    return ingot::save_checkpoint(path, params, state, sgd, adamw, radam, ranger,
                                  ingot::Counter{"round", round});
  }

  ingot::Result load(const char* path) {
    return ingot::load_checkpoint(path, params, state, sgd, adamw, radam, ranger,
                                  ingot::Counter{"round", round});
  }

  void finish() {
    train_until(6);
    CHECK(are_near(params.line_w, {1.685655, -1.158745}) && is_near(params.line_b[0], 0.300473));
    CHECK(is_near(params.table[11], 4.618682) && radam.steps() == 6);
  }

  std::int64_t round = 0;
  ingot::Optimiser sgd{
      params,
      grads,
      ingot::Sgd{.learning_rate = 0.01, .weight_decay = 0.1, .momentum = 0.5, .nesterov = true},
      {.trained = net::trained}};
  ingot::Optimiser adamw{
      params,
      grads,
      ingot::AdamW{.learning_rate = 0.02, .weight_decay = 0.1, .beta1 = 0.8, .beta2 = 0.9, .epsilon = 0.01},
      {.trained = net::trained, .name = "second"}};
  ingot::Optimiser radam{params,
                         grads,
                         ingot::RAdam{.learning_rate = 0.03,
                                      .weight_decay = 0.1,
                                      .beta1 = 0.8,
                                      .beta2 = 0.9,
                                      .epsilon = 0.01,
                                      .decoupled_weight_decay = true},
                         {.trained = net::trained, .name = "third"}};
  ingot::Optimiser ranger{params,
                          grads,
                          ingot::Ranger{.learning_rate = 0.04,
                                        .weight_decay = 0.1,
                                        .beta1 = 0.8,
                                        .beta2 = 0.9,
                                        .epsilon = 0.01,
                                        .lookahead_period = 2,
                                        .lookahead_rate = 0.4},
                          {.trained = net::shrink::trained, .name = "fourth"}};
};

void resume_stored_run() {
  Run run;
  run.load(STORED "checkpoint.safetensors").or_exit();
  CHECK(run.round == 3 && are_near(run.state.calls, {10, 100}));
  CHECK(run.state.dims.past == 2 && run.state.seen[0] == 7 && run.state.seen[1] == 8);
  net::live::Workspace workspace;
  std::array<float, 2> block{4, 5};
  net::live::infer(run.prepared, run.state, {.signal = block}, {.echo = block}, workspace).or_exit();
  CHECK(are_near(block, {210, 315}));
  run.finish();

  Run part;
  ingot::load_subset(STORED "checkpoint.safetensors", part.params, part.adamw).or_exit();
  CHECK(part.adamw.steps() == 3 && part.sgd.steps() == 0);
}

void resume_own_run() {
  record_checkpoint("cpp-checkpoint.safetensors");
  Run run;
  run.load("cpp-checkpoint.safetensors").or_exit();
  run.finish();
}

void apply_settings() {
  Model model;
  model.find_gradients();
  ingot::Optimiser optimiser{model.params,
                             model.grads,
                             ingot::Sgd{.learning_rate = 0.1, .weight_decay = 5},
                             {.settings = {{.pattern = "line.*", .weight_decay = 0},
                                           {.pattern = "*.b", .learning_rate_scale = 2},
                                           {.pattern = "line.w", .min = -1.2, .max = 1.5},
                                           {.pattern = "table", .frozen = true}},
                              .max_grad_norm = std::sqrt(90) / 2,
                              .threads = {2}}};
  optimiser.status().or_exit();
  optimiser.step().or_exit();
  CHECK(is_near(optimiser.grad_norm(), std::sqrt(90)) && model.params.table[2] == 1);
  CHECK(are_near(model.params.line_w, {1.5, -1.2}) && is_near(model.params.line_b[0], -0.1));

  optimiser.set_learning_rate([](std::int64_t steps) { return 0.3 * static_cast<double>(steps); });
  optimiser.step().or_exit();
  CHECK(is_near(model.params.line_b[0], -0.4));
  model.grads.line_b[0] = NAN;
  CHECK(blames(optimiser.step(), "line.b") && optimiser.steps() == 2);
}

// Each step's rate, as the distance that a gradient of 1 moves a weight.
std::array<float, 4> rates_of(const ingot::Schedule& schedule) {
  Model model;
  model.find_gradients();
  ingot::Optimiser optimiser{model.params, model.grads, ingot::Sgd{.learning_rate = schedule}};
  std::array<float, 4> rates{};
  for (float& rate : rates) {
    model.params.line_b[0] = 0;
    optimiser.step().or_exit();
    rate = -model.params.line_b[0];
  }
  return rates;
}

void follow_schedules() {
  CHECK(are_near(rates_of(ingot::Schedule::step(1, 0.5, 2)), {1, 1, 0.5, 0.5}));
  CHECK(are_near(rates_of(ingot::Schedule::linear(3, 1, 2)), {3, 2, 1, 1}));
  CHECK(are_near(rates_of(ingot::Schedule::cosine(5, 1, 3)), {5, 4, 2, 1}));
  CHECK(are_near(rates_of(ingot::Schedule(3).with_warm_up(3)), {1, 2, 3, 3}));
}

}  // namespace

void record_checkpoint(const char* path) {
  Run run;
  const std::array<std::int16_t, 2> words{7, 8};
  const std::array<float, 3> block{1, 2, 3};
  net::remember::Workspace remember;
  net::live::Workspace live;
  net::remember::infer(run.prepared, run.state, {.new_ = words}, {}, remember).or_exit();
  net::live::infer(run.prepared, run.state, {.signal = block}, {}, live).or_exit();
  run.train_until(3);
  run.save(path).or_exit();
}

void use_training() {
  resume_stored_run();
  resume_own_run();
  apply_settings();
  follow_schedules();
}
