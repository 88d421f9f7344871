// Uses a graph that it knows nothing of when it is built.
#define _POSIX_C_SOURCE 200112L
#include <dlfcn.h>

#include "ingot/model.h"
// After the header, which must stand alone.
#include "check.h"

static void* aligned(size_t bytes) {
  void* memory = NULL;
  CHECK(posix_memalign(&memory, INGOT_ALIGNMENT, bytes) == 0);
  return memory;
}

static void run_in_turn(void* owner, int count, void (*task)(void*, int), void* context) {
  (void)owner;
  while (count-- > 0) task(context, count);
}

static void test_tables(const ingot_model* model) {
  const ingot_entry* entry = &model->entries[0];
  const ingot_tensor* y = &entry->outputs.items[0];
  const ptrdiff_t two_rows = 2;
  ptrdiff_t shape[INGOT_MAX_RANK];
  CHECK(strcmp(model->name, "Plug-in") == 0 && model->entry_count == 1 && model->reset_state == NULL);
  CHECK(model->dim_count == 1 && strcmp(model->dims[0].name, "batch") == 0 && model->dims[0].max == 3);
  CHECK(strcmp(y->name, "y") == 0 && y->dtype == INGOT_F32 && y->rank == 2 && y->largest_shape[0] == 3);
  CHECK(y->dim_of_axis[0] == 0 && y->dim_of_axis[1] == INGOT_FIXED_AXIS);
  y->shape_at(&two_rows, shape);
  CHECK(shape[0] == 2 && shape[1] == 2);
  CHECK(y->flags == INGOT_IN_INFER && entry->outputs.items[1].flags == INGOT_LOSS);
}

static void test_calls(const ingot_model* model) {
  const ingot_entry* entry = &model->entries[0];
  const ingot_workspace_options two_threads = {.threads = 2, .pool = {run_in_turn, NULL}};
  const size_t bytes = entry->workspace_bytes(&two_threads, NULL);
  char *params = aligned(model->params_bytes), *grads = aligned(model->grads_bytes);
  void *prepared = aligned(model->prepared_bytes), *memory = malloc(bytes);
  const float x[] = {1, 2, 3, 4};
  float y[4];
  const ingot_input_span inputs[] = {{x, 4}};
  const ingot_output_span outputs[] = {{y, 4}, {NULL, 0}};
  const ingot_call call = {.params = params,
                           .prepared = prepared,
                           .grads = grads,
                           .inputs = inputs,
                           .outputs = outputs,
                           .workspace = entry->make_workspace(memory, bytes, &two_threads, NULL)};
  ingot_optimiser_options options = model->training->optimiser_defaults(INGOT_SGD);
  ingot_optimiser* optimiser = NULL;

  CHECK(says(model->init_params(params + 4, 0), INGOT_REFUSED, "aligned"));
  CHECK_OK(model->init_params(params, 0));
  CHECK_OK(model->training->make_optimiser(model, entry, params, grads, &options, &optimiser));
  CHECK_OK(model->training->set_learning_rate(optimiser, 0.25));
  CHECK_OK(entry->zero_grads(grads));
  CHECK_OK(entry->forward_backward(&call));
  CHECK(((float*)(grads + model->grads.items[0].offset))[1] == 6);
  CHECK_OK(model->training->step(optimiser));
  CHECK_OK(model->prepare(params, prepared));
  CHECK_OK(entry->infer(&call));
  CHECK(y[0] == 2 && y[3] == 6);

  model->training->free_optimiser(optimiser);
  free(params), free(grads), free(prepared), free(memory);
}

int main(int count, char** words) {
  const ingot_model* (*get_model)(void) = NULL;
  CHECK(count == 2);
  void* library = dlopen(words[1], RTLD_NOW);
  CHECK(library != NULL);
  *(void**)&get_model = dlsym(library, "ingot_get_model");
  CHECK(get_model()->version == INGOT_MODEL_VERSION);
  test_tables(get_model());
  test_calls(get_model());
  return dlclose(library);
}
