// Sizes past which a graph is refused, all well above real use. docs/limits.md lists them.
#pragma once

#include "ingot/tensor_info.hpp"

namespace ingot::ir::limits {

// Of a file.
inline constexpr Index file_bytes = Index{64} << 20;
inline constexpr Index json_values = 1'500'000;
inline constexpr int nesting = 200;  // of JSON values, and of calls
inline constexpr Index name_bytes = 4096;
inline constexpr Index entries = 256;
inline constexpr Index dims = 4096;
inline constexpr Index ranges = max_ranges;  // with the batch

// With calls expanded.
inline constexpr Index nodes = 250'000;
inline constexpr Index list_items = 4'000'000;  // arguments, and numbers in attributes
inline constexpr Index all_name_bytes = Index{32} << 20;
inline constexpr Index primitives = 1'000'000;  // in any one Graph, and in all entries as written
inline constexpr Index far_taps = 4096;         // of one window in a stream, where each becomes a kernel

// Of tensors.
inline constexpr int rank = max_rank;
inline constexpr Index axis = (Index{1} << 31) - 1;
inline constexpr Index tensor_bytes = Index{1} << 38;
inline constexpr Index total_bytes = Index{1} << 40;  // of the declarations, and of a Program's own buffers

// Past these, a constant is computed by the generated code instead.
inline constexpr Index folded_elements = Index{1} << 16;
inline constexpr Index all_folded_elements = Index{1} << 22;  // in one sweep

}  // namespace ingot::ir::limits
