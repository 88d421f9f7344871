#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "ingot/scalar.hpp"

namespace ingot {

inline constexpr int max_rank = 8;
inline constexpr int max_ranges = 32;  // of sizes that vary in one graph

inline constexpr DType index_dtype = sizeof(Index) == 8 ? DType::i64 : DType::i32;

// One member of a generated Params, Grads or State. Each has `static constexpr tensors()`, an array of these.
struct TensorInfo {
  std::string_view name;  // as in the graph and in tensor files
  DType dtype = DType::f32;
  int rank = 0;
  std::array<Index, max_rank> shape{};
  std::size_t offset = 0;   // in bytes, from the start of the struct
  bool batched = false;     // state alone: axis 0 is the batch, and shape[0] is max_batch
  bool learned = false;     // state alone: it belongs with the weights, as running statistics do
  bool unreached = false;   // gradients alone: no loss reaches the parameter, so optimisers leave it alone
  bool marks_rows = false;  // gradients alone: it is a TableGradient

  [[nodiscard]] constexpr std::size_t size() const {
    std::size_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= static_cast<std::size_t>(shape[axis]);
    return count;
  }
  // As a table, whose rows lie along the last axis. Each element of a vector is a row.
  [[nodiscard]] constexpr std::size_t rows() const {
    return rank < 2 || size() == 0 ? size() : size() / static_cast<std::size_t>(shape[rank - 1]);
  }
  [[nodiscard]] constexpr std::size_t bytes() const { return size() * size_of(dtype); }
};

// A generated header specialises this for a Params that is not the whole net, as its State has learned
// members.
template <class Params>
struct StateNeededBy {
  using Type = void;
};

}  // namespace ingot
