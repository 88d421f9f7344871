// The functions that infer and differentiate, and those for weights.
#include "model.h"

static void check_inference(const net_prepared* snapshot, net_workspace* own) {
  float y[2], norm[4];
  CHECK_OK(net_infer(snapshot, &state, &examples, &(net_outputs){.y = {y, 2}, .norm = {norm, 4}}, own, 0));
  CHECK(is_near(y[0], 0) && is_near(y[1], 1) && is_near(norm[3], 0.75));
}

static void run_in_turn(void* owner, int count, void (*task)(void*, int), void* context) {
  CHECK(owner == &params);
  while (count-- > 0) task(context, count);
}

static void make_workspaces(void) {
  const ingot_workspace_options options = {.threads = 2,
                                           .pool = {run_in_turn, &params},
                                           .serves = INGOT_SERVES_INFER,
                                           .caller_flushes_denormals = true};
  const net_dims largest = {.batch = NET_MAX_BATCH / 2};
  const size_t bytes = net_workspace_bytes(&options, &largest);
  void* memory = malloc(bytes);
  start();
  CHECK(net_make_workspace(memory, bytes - 1, &options, &largest) == NULL);
  net_workspace* own = net_make_workspace(memory, bytes, &options, &largest);
  check_inference(&prepared, own);
  CHECK(state.calls[1] == 20 && net_forward(&params, &state, &examples, NULL, own, 0).code == INGOT_REFUSED);
  free(memory);
}

static void differentiate(void) {
  float loss = 0, of_x[4];
  start();
  CHECK_OK(net_forward(&params, &state, &examples, &(net_outputs){.loss = {&loss, 1}}, workspace, 0));
  CHECK_OK(net_backward(&params, &examples, &grads, &(net_input_grads){.x = {of_x, 4}}, workspace));
  CHECK(is_near(loss, 2.5) && is_near(grads.line_w[1], 8) && is_near(of_x[2], 4));
  CHECK_OK(net_forward_backward(&params, &state, &examples, NULL, &grads, NULL, workspace, 0));
  CHECK(is_near(grads.line_w[1], 16));
}

static void use_weights(void) {
  start();
  CHECK_OK(net_save_weights("c.safetensors", &params, &state));
  CHECK_OK(net_init_params(&params, 1));
  CHECK(params.line_w[0] < -4 && params.n0_half[0] == 0x3800);
  const ingot_status absent = net_load_weights("absent.safetensors", &params, &state);
  CHECK(absent.code == INGOT_FILE_ERROR && strstr(absent.message, "absent.safetensors") != NULL);

  net_loaded loaded = {0};
  CHECK_OK(net_load_prepared("c.safetensors", "c.cache", &state, &loaded));
  check_inference(loaded.prepared, workspace);
  net_unload(&loaded);
  CHECK(remove("c.cache") == 0);

  CHECK(net_embedded_params()->line_w[0] == 2);
  state.norm_running_var[1] = 1;
  memset(&prepared, 0, sizeof prepared);
  CHECK_OK(net_load_embedded_state(&state));
  CHECK_OK(net_prepare_embedded(&prepared));
  check_inference(&prepared, workspace);
}

static void grow_state(void) {
  static unsigned char memory[NET_REMEMBER_MOST_WORKSPACE_BYTES];
  net_remember_workspace* own = net_remember_make_workspace(memory, sizeof memory, NULL, NULL);
  const int16_t words[] = {7, 8, 9};
  int16_t all[NET_MAX_PAST + NET_MAX_TOKENS];
  net_remember_outputs out = {.all = {all, 0}};
  const net_dims turns[] = {{.tokens = 3, .past = INGOT_ZERO_DIM}, {.tokens = 2, .past = 3}};
  start();
  for (int turn = 0; turn < 2; ++turn) {
    const net_remember_inputs in = {.new_ = {words, (size_t)turns[turn].tokens}, .dims = turns[turn]};
    net_remember_size_outputs(&out, &turns[turn]);
    CHECK_OK(net_remember_infer(&prepared, &state, &in, &out, own));
  }
  CHECK(out.all.size == 5 && all[2] == 9 && all[4] == 8 && state.dims.past == 5);
}

static void search(void) {
  static unsigned char memory[NET_BOARD_MOST_WORKSPACE_BYTES];
  net_board_workspace* own = net_board_make_workspace(memory, sizeof memory, NULL, NULL);
  const int32_t features[] = {0, 1}, added = 2, removed = 0, beyond[] = {0, 3};
  int16_t sums[NET_BOARD_SUMS_SIZE];
  const net_board_outputs out = {.sums = {sums, NET_BOARD_SUMS_SIZE}};
  net_board_accumulator parent, child;
  start();
  CHECK_OK(net_board_refresh_accumulator(&prepared, features, 2, &parent));
  CHECK_OK(net_board_update_accumulator(&prepared, &parent, &added, 1, &removed, 1, &child));
  const net_board_accumulators accumulators = {.features = {&child, 1}};
  CHECK_OK(net_board_infer_from_accumulators(&prepared, &state, &accumulators, NULL, &out, own));
  CHECK(sums[0] == 60 && sums[3] == 90);
  const net_board_inputs wrong = {.features = {beyond, 2}};
  CHECK(net_board_infer(&prepared, &state, &wrong, &out, own).code == INGOT_BAD_DATA);
}

void use_calls(void) {
  make_workspaces();
  differentiate();
  use_weights();
  grow_state();
  search();
}
