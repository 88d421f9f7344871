// What a generated `Dims` is made of: a struct with one Index for each size that varies, and the batch first.
#pragma once

#include <array>

#include "ingot/tensor_info.hpp"
#include "ingot/workspace_needs.hpp"

namespace ingot {

template <std::size_t Rank>
constexpr std::size_t element_count(const std::array<Index, Rank>& shape) {
  std::size_t count = 1;
  for (const Index size : shape) count *= static_cast<std::size_t>(size);
  return count;
}

namespace detail {

template <class Dims>
using DimArray = std::array<Index, sizeof(Dims) / sizeof(Index)>;

// Emscripten 3.1 has no std::bit_cast.
template <class Dims>
constexpr DimArray<Dims> values_of(const Dims& dims) {
  return __builtin_bit_cast(DimArray<Dims>, dims);
}

}  // namespace detail
}  // namespace ingot
