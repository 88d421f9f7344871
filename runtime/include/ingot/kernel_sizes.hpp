// Sizes that the compiler and the kernels must agree on. Within the room that the compiler sets aside,
// kernels lay things out as they like.
#pragma once

#include "ingot/scalar.hpp"

namespace ingot::kernel_sizes {

constexpr Index rounded_up(Index x, Index step) { return (x + step - 1) / step * step; }

// In elements. Rows are whole cache lines.
constexpr Index packed_matrix(Index depth, Index columns, Index element_bytes) {
  return depth * rounded_up(columns, 64 / element_bytes);
}

// The same where the depth may be taken in groups of up to four.
constexpr Index packed_integer_matrix(Index depth, Index columns) {
  return packed_matrix(rounded_up(depth, 4), columns, 1);
}

// Packed four-bit codes fill each 32-bit lane with neighbouring steps of one column.
inline constexpr int nibbles_in_lane = 8;

// In bytes of sums. Where its columns vary, a product reads its right operand in whole panels of up to this.
inline constexpr Index widest_panel = 256;

// Winograd's convolution: the points along an axis for a tile of 1, 2 or 4 results.
constexpr int winograd_points(Index tile) { return tile == 1 ? 1 : static_cast<int>(tile) + 2; }
// In floats, from one point to the next. An odd number of cache lines spreads the points over a cache's sets.
constexpr Index winograd_pitch(Index channels) { return rounded_up(channels, 16) | 16; }
// In floats, for one tile's data and results.
constexpr Index winograd_slot(Index points, Index channels, Index filters) {
  return (points + 1) * (winograd_pitch(channels) + winograd_pitch(rounded_up(filters, 64)));
}

// In 32-bit integers, for each row.
constexpr Index sparse_product_scratch(Index slots) { return slots + 2; }
constexpr Index sparse_outer_scratch(Index slots) { return 5 * slots + 96; }

// In bytes. A call promises to take under 64 KiB of stack, and runs one kernel at a time.
inline constexpr Index widest_register = 64;
inline constexpr Index kernel_stack = 40 << 10;

// A sweep along a row of up to this many vectors is unrolled.
inline constexpr Index unrolled_row = 9;

// How far ahead a scan fetches its sequences.
inline constexpr Index steps_ahead = 8;

// Products of up to this many multiply-adds may be inlined.
inline constexpr Index brief_product = 16384;

}  // namespace ingot::kernel_sizes
