// What the programs in C share.
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(bool holds, const char* file, int line, const char* what) {
  if (holds) return;
  fprintf(stderr, "%s:%d: this no longer holds: %s\n", file, line, what);
  exit(1);
}
#define CHECK(...) check((__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)
#define CHECK_OK(...) CHECK((__VA_ARGS__).code == INGOT_OK)

static inline bool is_near(double value, double wanted) {
  const double margin = 1e-4 * (1 + (wanted < 0 ? -wanted : wanted));
  return value >= wanted - margin && value <= wanted + margin;
}

#endif
