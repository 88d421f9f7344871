// describe LIBRARY: prints a descriptor as JSON, for the tests of `ingot build`.
#include "open_model.h"

static void print_names(const char* key, ingot_tensors tensors) {
  printf("\"%s\": [", key);
  for (size_t i = 0; i < tensors.count; ++i) printf("%s\"%s\"", i == 0 ? "" : ", ", tensors.items[i].name);
  printf("], ");
}

int main(int count, char** words) {
  CHECK(count == 2);
  const ingot_model* model = open_model(words[1]);
  const ingot_entry* entry = &model->entries[0];
  printf("{");
  print_names("inputs", entry->inputs);
  print_names("outputs", entry->outputs);
  print_names("grads", model->grads);
  print_names("state", model->state);
  printf("\"maxima\": [");
  for (size_t i = 0; i < model->dim_count; ++i) printf("%s%td", i == 0 ? "" : ", ", model->dims[i].max);
  printf("], \"trains\": %d, \"streams\": %d}\n", entry->forward_backward != NULL, entry->streamed_dim >= 0);
  return 0;
}
