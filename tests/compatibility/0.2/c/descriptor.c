// The shared net again, through each member of its descriptor.
#include "model.h"

static const ingot_model* model;
static unsigned char memory[1 << 16];

static const ingot_tensor* tensor_named(ingot_tensors tensors, const char* name) {
  size_t i = 0;
  while (i < tensors.count && strcmp(tensors.items[i].name, name) != 0) ++i;
  CHECK(i < tensors.count && tensors.items[i].name_length == strlen(name));
  return &tensors.items[i];
}

static const ingot_entry* entry_named(const char* name) {
  size_t i = 0;
  while (i < model->entry_count && strcmp(model->entries[i].name, name) != 0) ++i;
  CHECK(i < model->entry_count && model->entries[i].name_length == strlen(name));
  return &model->entries[i];
}

static bool fits(size_t bytes, size_t room) { return bytes > 0 && bytes <= room; }

static void read_tables(void) {
  const ingot_entry* fit = entry_named("");
  CHECK(strcmp(model->name, "net") == 0 && model->dim_count == 4 && model->entry_count == 5);
  CHECK(fits(model->params_bytes, sizeof params) && fits(model->grads_bytes, sizeof grads));
  CHECK(fits(model->state_bytes, sizeof state) && fits(model->prepared_bytes, sizeof prepared));
  const ingot_dim* past = &model->dims[3];
  CHECK(strcmp(past->name, "past") == 0 && past->min == 0 && past->max == 6);
  CHECK(past->offset_in_state == (char*)&state.dims.past - (char*)&state);
  CHECK(strcmp(model->dims[entry_named("live")->streamed_dim].name, "time") == 0 && fit->streamed_dim == -1);

  const ingot_tensor* half = tensor_named(model->params, "0.half");
  CHECK(half->dtype == INGOT_F16 && half->offset == offsetof(net_params, n0_half) && half->shape_at == NULL);
  CHECK(tensor_named(model->state, "norm.running_var")->flags & INGOT_LEARNED);
  CHECK(tensor_named(fit->outputs, "loss")->flags & INGOT_LOSS);
  CHECK(!(tensor_named(fit->inputs, "target")->flags & INGOT_IN_INFER));
  const ingot_tensor* x = tensor_named(fit->input_grads, "x");
  CHECK(x->rank == 2 && x->largest_shape[0] == 4 && x->dim_of_axis[0] == 0 &&
        x->dim_of_axis[1] == INGOT_FIXED_AXIS);
  const ingot_tensor* all = tensor_named(entry_named("remember")->outputs, "all");
  ptrdiff_t shape[INGOT_MAX_RANK];
  all->shape_at((const ptrdiff_t[]){1, 1, 2, 3}, shape);
  CHECK(all->dtype == INGOT_I16 && all->dim_of_axis[0] == INGOT_COMPUTED_AXIS && shape[0] == 5);
  const ingot_entry* shrink = entry_named("shrink");
  CHECK(shrink->trained_count == 1 &&
        &model->grads.items[shrink->trained[0]] == tensor_named(model->grads, "table"));
}

static void train(void) {
  const ingot_entry* entry = entry_named("");
  const ingot_training* training = model->training;
  float loss = 0, of_x[4];
  const ingot_input_span inputs[] = {{examples.x.data, 4}, {examples.target.data, 2}};
  const ingot_output_span outputs[] = {{NULL, 0}, {NULL, 0}, {NULL, 0}, {&loss, 1}},
                          input_grads[] = {{of_x, 4}};
  const ingot_call call = {.params = &params,
                           .state = &state,
                           .grads = &grads,
                           .inputs = inputs,
                           .outputs = outputs,
                           .input_grads = input_grads,
                           .workspace = entry->make_workspace(memory, sizeof memory, NULL, NULL),
                           .seed = 1};
  CHECK_OK(model->reset_state(&state));
  CHECK_OK(model->files->load_weights(STORED "shards.index.json", &params, &state));
  CHECK_OK(entry->zero_grads(&grads));
  CHECK_OK(entry->forward(&call));
  CHECK_OK(entry->backward(&call));
  CHECK(is_near(loss, 2.5) && is_near(of_x[2], 4) && is_near(grads.line_w[0], 5));
  CHECK_OK(entry->zero_touched_grads(&grads));
  CHECK_OK(entry->forward_backward(&call));

  const ingot_optimiser_options options = training->optimiser_defaults(INGOT_SGD);
  ingot_optimiser* optimiser = NULL;
  const ingot_progress progress = {&optimiser, 1, NULL, 0};
  CHECK_OK(training->make_optimiser(model, entry, &params, &grads, &options, &optimiser));
  CHECK_OK(training->save_checkpoint("descriptor.safetensors", &params, &state, &progress));
  CHECK_OK(training->set_learning_rate(optimiser, 0.1));
  CHECK_OK(training->step(optimiser));
  CHECK(is_near(params.line_w[0], 1.5) && is_near(training->grad_norm(optimiser), 9.486833));
  CHECK_OK(training->load_checkpoint("descriptor.safetensors", &params, &state, &progress));
  CHECK(params.line_w[0] == 2 && training->steps_taken(optimiser) == 0);
  training->free_optimiser(optimiser);
}

static void check_search(const void* snapshot) {
  const ingot_entry* entry = entry_named("board");
  const ingot_accumulator* type = &entry->accumulators[0];
  net_board_accumulator accumulator;
  const int32_t features[] = {0, 1}, added = 2;
  int16_t sums[4];
  CHECK(entry->accumulator_count == 1 && type->input == 0 && fits(type->bytes, sizeof accumulator));
  CHECK_OK(type->refresh(snapshot, features, 2, &accumulator));
  CHECK_OK(type->update(snapshot, &accumulator, &added, 1, features, 1, &accumulator));
  const ingot_call call = {.prepared = snapshot,
                           .state = &state,
                           .accumulators = &(ingot_input_span){&accumulator, 1},
                           .outputs = &(ingot_output_span){sums, 4},
                           .workspace = entry->make_workspace(memory, sizeof memory, NULL, NULL)};
  CHECK_OK(entry->infer_from_accumulators(&call));
  CHECK(sums[0] == 60 && sums[3] == 90);
}

static void prepare_in_each_way(void) {
  memset(&prepared, 0, sizeof prepared);
  CHECK_OK(model->prepare(model->embedded_params(), &prepared));
  check_search(&prepared);
  memset(&prepared, 0, sizeof prepared);
  CHECK_OK(model->prepare_embedded(&prepared));
  check_search(&prepared);
  CHECK_OK(model->load_embedded_state(&state));
  CHECK(state.norm_running_mean[0] == 1 && model->embedded_prepared == NULL);

  const void* loaded = NULL;
  void* owner = NULL;
  CHECK_OK(model->files->save_weights("descriptor.safetensors", &params, &state));
  CHECK_OK(model->files->load_prepared("descriptor.safetensors", NULL, &state, &loaded, &owner));
  check_search(loaded);
  model->files->unload(owner);
  CHECK_OK(model->init_params(&params, 1));
  CHECK(params.line_w[0] < -4);
}

void use_descriptor(void) {
  model = net_model();
  read_tables();
  train();
  prepare_in_each_way();
}
