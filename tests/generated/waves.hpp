#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

// Data between -1 and 1 that does not repeat.
inline std::vector<float> waves(std::size_t count, double frequency) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(std::sin(frequency * static_cast<double>(i)));
  return values;
}
