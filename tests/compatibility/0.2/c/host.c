// host LIBRARY WEIGHTS: runs the stored ONNX model from a shared library that it does not link.
#define _POSIX_C_SOURCE 200112L
#include "open_model.h"

int main(int count, char** words) {
  CHECK(count == 3);
  const ingot_model* model = open_model(words[1]);
  const ingot_entry* entry = &model->entries[0];
  CHECK(strcmp(model->name, "plugin") == 0 && model->training == NULL && entry->forward_backward == NULL);

  const void* prepared = NULL;
  void *owner = NULL, *state = NULL;
  CHECK(posix_memalign(&state, INGOT_ALIGNMENT, model->state_bytes) == 0);
  CHECK_OK(model->reset_state(state));
  CHECK_OK(model->files->load_prepared(words[2], NULL, NULL, &prepared, &owner));

  const ptrdiff_t dims[] = {1, 2};  // one row of two frames
  const size_t bytes = entry->workspace_bytes(NULL, dims);
  void* memory = malloc(bytes);
  const float x[] = {1, 2, 3, 5};
  float y[2];
  const ingot_call call = {.prepared = prepared,
                           .state = state,
                           .inputs = &(ingot_input_span){x, 4},
                           .outputs = &(ingot_output_span){y, 2},
                           .dims = dims,
                           .workspace = entry->make_workspace(memory, bytes, NULL, dims)};
  for (int turn = 1; turn <= 2; ++turn) {
    CHECK_OK(entry->infer(&call));
    CHECK(is_near(y[0], -22 * turn) && is_near(y[1], 25 * turn));
  }
  model->files->unload(owner);
  free(memory);
  free(state);
  return 0;
}
