#pragma once

#include "floor.hpp"

namespace shapes {

template <int N>
float power(float x, float gain) {
  float result = gain;
  for (int i = 0; i < N; ++i) result *= x;
  return (result < floor_level ? floor_level : result) + OFFSET;
}

}  // namespace shapes
