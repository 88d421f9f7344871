// These programs are built for platforms that have no Catch2 here.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", what);
  std::exit(1);
}

inline void expect_near(double got, double wanted, const char* what) {
  expect(std::abs(got - wanted) <= 1e-5 * (1 + std::abs(wanted)), what);
}
