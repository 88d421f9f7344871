// What the programs in C++ share.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <string_view>

inline void check(bool holds, const char* file, int line, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: this no longer holds: %s\n", file, line, what);
  std::exit(1);
}
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)

inline bool is_near(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-4 * (1 + std::abs(wanted));
}

template <class Values>
bool are_near(const Values& values, std::initializer_list<double> wanted) {
  if (std::size(values) != wanted.size()) return false;
  const double* next = wanted.begin();
  for (const auto& value : values) {
    if (!is_near(static_cast<double>(value), *next++)) return false;
  }
  return true;
}

// Messages may change, but they go on naming what is at fault.
template <class Outcome>
bool blames(const Outcome& outcome, std::string_view name) {
  return !outcome && std::string_view(outcome.message()).find(name) != std::string_view::npos;
}
