// A program in C99 written against release 0.2: docs/c-api.md.
#include "model.h"

static const float points[2 * NET_X_SIZE] = {1, 2, 3, 5}, targets[] = {1, -1};
static unsigned char memory[NET_MOST_WORKSPACE_BYTES];

net_params params;
net_grads grads;
net_state state;
net_prepared prepared;
net_workspace* workspace;
const net_inputs examples = {.x = {points, 4}, .target = {targets, 2}};

void start(void) {
  workspace = net_make_workspace(memory, sizeof memory, NULL, NULL);
  CHECK_OK(net_reset_state(&state));
  CHECK_OK(net_load_weights(STORED "weights.safetensors", &params, &state));
  CHECK_OK(net_prepare(&params, &prepared));
  CHECK_OK(net_zero_grads(&grads));
}

int main(void) {
  use_calls();
  use_training();
  use_descriptor();
  return 0;
}
