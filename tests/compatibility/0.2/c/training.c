// Optimisers and checkpoints. The run is that of cpp/training.cpp, whose checkpoint it resumes.
#include "model.h"

static void find_gradients(void) {
  CHECK_OK(net_zero_grads(&grads));
  CHECK_OK(net_forward_backward(&params, &state, &examples, NULL, &grads, NULL, workspace, 0));
}

static ingot_optimiser_options options_of(int32_t method, double rate, const char* name) {
  ingot_optimiser_options options = net_optimiser_defaults(method);
  options.learning_rate = rate;
  options.weight_decay = 0.1;
  options.momentum = 0.5;
  options.nesterov = options.decoupled_weight_decay = true;
  options.beta1 = 0.8;
  options.beta2 = 0.9;
  options.epsilon = 0.01;
  options.lookahead_period = 2;
  options.lookahead_rate = 0.4;
  options.name = name;
  return options;
}

static void resume(void) {
  static unsigned char memory[NET_SHRINK_MOST_WORKSPACE_BYTES];
  net_shrink_workspace* own = net_shrink_make_workspace(memory, sizeof memory, NULL, NULL);
  const ingot_optimiser_options options[] = {
      options_of(INGOT_SGD, 0.01, "optimiser"), options_of(INGOT_ADAMW, 0.02, "second"),
      options_of(INGOT_RADAM, 0.03, "third"), options_of(INGOT_RANGER, 0.04, "fourth")};
  ingot_optimiser* optimisers[4];
  int64_t round = 0;
  const ingot_counter counter = {.name = "round", .value = &round};
  const ingot_progress progress = {
      .optimisers = optimisers, .optimiser_count = 4, .counters = &counter, .counter_count = 1};
  start();
  for (int i = 0; i < 3; ++i) CHECK_OK(net_make_optimiser(&params, &grads, &options[i], &optimisers[i]));
  CHECK_OK(net_shrink_make_optimiser(&params, &grads, &options[3], &optimisers[3]));

  CHECK_OK(net_load_checkpoint(STORED "checkpoint.safetensors", &params, &state, &progress));
  CHECK(round == 3 && state.dims.past == 2);
  CHECK_OK(net_save_checkpoint("c-checkpoint.safetensors", &params, &state, &progress));
  start();
  CHECK_OK(net_load_checkpoint("c-checkpoint.safetensors", &params, &state, &progress));
  for (; round < 6; ++round) {
    for (int i = 0; i < 3; ++i) {
      find_gradients();
      CHECK_OK(net_step(optimisers[i]));
    }
    CHECK_OK(net_shrink_zero_grads(&grads));
    CHECK_OK(net_shrink_forward_backward(&params, &state, &(net_shrink_inputs){.x = {examples.x.data, 4}},
                                         NULL, &grads, NULL, own));
    CHECK_OK(net_step(optimisers[3]));
  }
  CHECK(is_near(params.line_w[0], 1.685655) && is_near(params.line_w[1], -1.158745));
  CHECK(is_near(params.table[11], 4.618682) && net_steps_taken(optimisers[3]) == 6);
  for (int i = 0; i < 4; ++i) net_free_optimiser(optimisers[i]);
}

static void apply_settings(void) {
  const double zero = 0, two = 2, low = -1.2, high = 1.5, norm = 9.486833;
  const bool yes = true;
  const ingot_parameter_setting settings[] = {
      {.pattern = "line.b", .learning_rate_scale = &two},
      {.pattern = "line.w", .weight_decay = &zero, .min = &low, .max = &high, .sparse = &yes}};
  ingot_optimiser_options options = net_optimiser_defaults(INGOT_SGD);
  ingot_optimiser* optimiser = NULL;
  options.weight_decay = 5;
  options.max_grad_norm = norm / 2;
  options.threads = 2;
  options.settings = settings;
  options.setting_count = 2;
  start();
  find_gradients();
  CHECK_OK(net_make_optimiser(&params, &grads, &options, &optimiser));
  CHECK_OK(net_set_learning_rate(optimiser, 0.1));
  CHECK_OK(net_step(optimiser));
  CHECK(is_near(params.line_w[0], high) && is_near(params.line_w[1], low) && is_near(params.line_b[0], -0.1));
  CHECK(is_near(net_grad_norm(optimiser), norm));
  net_free_optimiser(optimiser);

  options.settings = &(ingot_parameter_setting){.pattern = "line.w", .frozen = &yes};
  options.setting_count = 1;
  CHECK_OK(net_make_optimiser(&params, &grads, &options, &optimiser));
  CHECK_OK(net_step(optimiser));
  CHECK(is_near(params.line_w[0], high));
  net_free_optimiser(optimiser);
}

void use_training(void) {
  resume();
  apply_settings();
}
