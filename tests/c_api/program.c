// Trains and infers from C, in memory of its own.
#include "net_c.h"
// After the header, which must stand alone.
#include "check.h"

static net_params params, resumed;
static net_grads grads;
static net_state state;
static net_prepared prepared;
static unsigned char memory[NET_MOST_WORKSPACE_BYTES + 1];

static const float x[] = {1, 0, 0, 1, 1, 1}, target[] = {2, -3, -1};
static const net_inputs examples = {.x = {x, 3 * NET_X_SIZE}, .target = {target, 3}};

static void train(net_params* own, ingot_optimiser* optimiser, net_workspace* workspace, int steps) {
  while (steps-- > 0) {
    CHECK_OK(net_zero_grads(&grads));
    CHECK_OK(net_forward_backward(own, &state, &examples, NULL, &grads, NULL, workspace));
    CHECK_OK(net_step(optimiser));
  }
}

static void test_training(net_workspace* workspace) {
  ingot_optimiser_options options = net_optimiser_defaults(INGOT_ADAMW);
  ingot_optimiser *first = NULL, *second = NULL;
  CHECK(options.beta2 == 0.999 && options.learning_rate == 1e-3);
  options.weight_decay = 0;
  options.beta1 = 2;
  CHECK(says(net_make_optimiser(&params, &grads, &options, &first), INGOT_REFUSED, "beta1") && first == NULL);
  options.beta1 = 0.9;
  options.learning_rate = 0.1;
  CHECK_OK(net_make_optimiser(&params, &grads, &options, &first));
  CHECK_OK(net_make_optimiser(&resumed, &grads, &options, &second));

  train(&params, first, workspace, 10);
  int64_t epoch = 7;
  const ingot_counter counter = {"epoch", &epoch};
  CHECK_OK(net_save_checkpoint("checkpoint.safetensors", &params, NULL,
                               &(ingot_progress){&first, 1, &counter, 1}));
  epoch = 0;
  CHECK_OK(net_load_checkpoint("checkpoint.safetensors", &resumed, NULL,
                               &(ingot_progress){&second, 1, &counter, 1}));
  CHECK(net_steps_taken(second) == 10 && epoch == 7 && net_grad_norm(first) > 0);
  train(&params, first, workspace, 300);
  train(&resumed, second, workspace, 300);
  CHECK(is_near(params.w[0], 2) && is_near(params.w[1], -3));
  CHECK(params.w[0] == resumed.w[0] && params.w[1] == resumed.w[1]);

  grads.w[0] = strtof("nan", NULL);
  CHECK(says(net_step(first), INGOT_BAD_DATA, "finite"));
  net_free_optimiser(first);
  net_free_optimiser(second);

  options.settings = &(ingot_parameter_setting){.pattern = "w", .max = &(double){1}};
  options.setting_count = 1;
  CHECK_OK(net_make_optimiser(&resumed, &grads, &options, &first));
  train(&resumed, first, workspace, 1);
  CHECK(resumed.w[0] == 1);
  net_free_optimiser(first);
}

static void test_separate_calls(net_workspace* workspace) {
  const float one[] = {1, 1}, zero = 0;
  const net_inputs in = {.x = {one, 2}, .target = {&zero, 1}};
  float loss = 0, of_x[2];
  const net_outputs out = {.loss = {&loss, 1}};
  const net_input_grads input_grads = {.x = {of_x, 2}};
  CHECK(says(net_backward(&params, &in, &grads, NULL, workspace), INGOT_REFUSED, "forward"));
  CHECK_OK(net_forward(&params, &state, &in, &out, workspace));
  CHECK_OK(net_backward(&params, &in, &grads, &input_grads, workspace));
  CHECK(is_near(loss, 1) && is_near(of_x[0], -4) && is_near(of_x[1], 6));
}

static void test_files_and_inference(net_workspace* workspace) {
  float y[3];
  const net_outputs out = {.y = {y, 3}};
  net_loaded loaded = {0};
  CHECK(says(net_infer(&prepared, &state, &examples, &out, workspace), INGOT_REFUSED, "prepare"));
  CHECK(says(net_load_weights("absent.safetensors", &resumed, NULL), INGOT_FILE_ERROR, "absent.safetensors"));
  CHECK_OK(net_save_weights("weights.safetensors", &params, NULL));
  CHECK_OK(net_init_params(&resumed, 5));
  CHECK_OK(net_load_weights("weights.safetensors", &resumed, NULL));
  CHECK_OK(net_prepare(&resumed, &prepared));
  CHECK_OK(net_infer(&prepared, &state, &examples, &out, workspace));
  CHECK(is_near(y[0], 2) && is_near(y[2], -1));

  y[1] = 0;
  CHECK_OK(net_load_prepared("weights.safetensors", "weights.cache", NULL, &loaded));
  CHECK_OK(net_infer(loaded.prepared, &state, &examples, &out, workspace));
  CHECK(is_near(y[1], -3));
  net_unload(&loaded);
  CHECK(says(net_infer(loaded.prepared, &state, &examples, &out, workspace), INGOT_REFUSED,
             "snapshot is null"));
  CHECK(says(net_infer(&prepared, &state, NULL, &out, workspace), INGOT_REFUSED, "'batch'"));
  CHECK(says(net_infer(&prepared, &state, &examples, &out, NULL), INGOT_REFUSED, "workspace is null"));
}

static void test_state_and_dims(net_workspace* other) {
  static unsigned char own[NET_STREAM_MOST_WORKSPACE_BYTES];
  net_stream_workspace* workspace = net_stream_make_workspace(own, sizeof own, NULL, NULL);
  const float words[] = {1, 2, 3};
  float all[NET_MAX_PAST + NET_MAX_TOKENS];
  const net_stream_inputs in = {.restrict_ = {words, 3}};
  net_stream_outputs out = {.all = {all, 0}};
  for (int turn = 0; turn < 2; ++turn) {
    const net_dims dims = {.tokens = 3, .past = state.dims.past};
    net_stream_size_outputs(&out, &dims);
    CHECK_OK(net_stream_infer(&prepared, &state, &in, &out, workspace));
  }
  CHECK(out.all.size == 6 && all[3] == 1 && state.dims.past == 6 && state.seen[5] == 3);
  CHECK(says(net_stream_infer(&prepared, &state, &in, NULL, workspace), INGOT_REFUSED, "'past'"));
  CHECK_OK(net_reset_state(&state));
  CHECK(state.dims.past == 0);
  CHECK(says(net_stream_infer(&prepared, &state, &in, NULL, (net_stream_workspace*)other), INGOT_REFUSED,
             "this entry"));
}

static void test_accumulators(void) {
  static unsigned char own[NET_BOARD_MOST_WORKSPACE_BYTES];
  net_board_workspace* workspace = net_board_make_workspace(own, sizeof own, NULL, NULL);
  const int32_t before[] = {0, 1}, after[] = {0, 4, -1}, wrong[] = {0, 5, -1};
  net_board_accumulator parent, child;
  const net_board_accumulators sums = {.pieces = {&child, 1}};
  const net_board_inputs in = {.pieces = {wrong, 3}};
  float y[NET_BOARD_SUMS_SIZE];
  const net_board_outputs out = {.sums = {y, NET_BOARD_SUMS_SIZE}};
  CHECK_OK(net_board_refresh_accumulator(&prepared, before, 2, &parent));
  CHECK_OK(net_board_update_accumulator(&prepared, &parent, &after[1], 1, &before[1], 1, &child));
  CHECK_OK(net_board_infer_from_accumulators(&prepared, &state, &sums, NULL, &out, workspace));
  CHECK(is_near(y[2], params.table[2] + params.table[4 * 4 + 2]));
  CHECK(says(net_board_infer(&prepared, &state, &in, &out, workspace), INGOT_BAD_DATA, "out of range"));
}

int main(void) {
  const net_dims one_row = {.batch = 1};
  CHECK(net_workspace_bytes(NULL, NULL) <= NET_MOST_WORKSPACE_BYTES);
  CHECK(net_workspace_bytes(NULL, &one_row) <= net_workspace_bytes(NULL, NULL));
  CHECK(net_make_workspace(memory, net_workspace_bytes(NULL, NULL) - 1, NULL, NULL) == NULL);
  net_workspace* workspace = net_make_workspace(memory + 1, NET_MOST_WORKSPACE_BYTES, NULL, NULL);
  CHECK_OK(net_init_params(&params, 1));
  CHECK_OK(net_reset_state(&state));
  test_training(workspace);
  test_separate_calls(workspace);
  test_files_and_inference(workspace);
  test_state_and_dims(workspace);
  test_accumulators();
  return 0;
}
