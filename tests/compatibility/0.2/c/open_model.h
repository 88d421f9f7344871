// Loads a graph's shared library.
#ifndef OPEN_MODEL_H
#define OPEN_MODEL_H

#include <dlfcn.h>

#include "check.h"
#include "ingot/model.h"

static inline const ingot_model* open_model(const char* path) {
  const ingot_model* (*get_model)(void) = NULL;
  void* library = dlopen(path, RTLD_NOW);
  CHECK(library != NULL);
  *(void**)&get_model = dlsym(library, "ingot_get_model");
  CHECK(get_model != NULL && get_model()->version == INGOT_MODEL_VERSION);
  return get_model();
}

#endif
