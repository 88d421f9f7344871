#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define CHECK_OK(call) CHECK(says(call, INGOT_OK, "ok"))

static inline bool says(ingot_status status, int code, const char* words) {
  const bool does = status.code == code && strstr(status.message, words) != NULL;
  if (!does) fprintf(stderr, "status %d: %s\n", (int)status.code, status.message);
  return does;
}

static inline bool is_near(float a, float b) { return a - b < 1e-3F && b - a < 1e-3F; }
