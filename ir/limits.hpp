// Sizes past which a graph is refused, all well above real use.
#pragma once

#include "ingot/tensor_info.hpp"

namespace ingot::ir::limits {

inline constexpr Index file_bytes = Index{64} << 20;
inline constexpr int nesting = 200;  // of JSON values, and of calls
inline constexpr int rank = max_rank;
inline constexpr Index nodes = 500'000;  // as written, with calls expanded
inline constexpr Index primitives = 2'000'000;
inline constexpr Index axis = (Index{1} << 31) - 1;
inline constexpr Index tensor_bytes = Index{1} << 38;
inline constexpr Index declared_bytes = Index{1} << 40;
inline constexpr Index folded_elements = Index{1} << 16;

}  // namespace ingot::ir::limits
