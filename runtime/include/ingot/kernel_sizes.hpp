// Sizes that the compiler and the kernels must agree on. Within the room that the compiler sets aside,
// kernels lay things out as they like.
#pragma once

#include "ingot/scalar.hpp"

namespace ingot::kernel_sizes {

constexpr Index rounded_up(Index x, Index step) { return (x + step - 1) / step * step; }

// The elements of a packed matrix, whose rows are whole cache lines.
constexpr Index packed_matrix(Index depth, Index columns, Index element_bytes) {
  return depth * rounded_up(columns, 64 / element_bytes);
}

// The same where the depth may be taken in groups of up to four.
constexpr Index packed_integer_matrix(Index depth, Index columns) {
  return packed_matrix(rounded_up(depth, 4), columns, 1);
}

// Signed bytes that multiply unsigned ones are followed by lists of their large pairs. Each panel of at least
// 16 columns has a list, with room for its length and for one in every `vectors_for_large_pair` of the
// panel's vectors.
inline constexpr Index vectors_for_large_pair = 8;
constexpr Index packed_signed_bytes(Index depth, Index columns) {
  const Index list = 4 * (1 + 2 * (rounded_up(depth, 4) / 4) / vectors_for_large_pair);
  return packed_integer_matrix(depth, columns) + rounded_up(rounded_up(columns, 64) / 16 * list, 64);
}

// Packed four-bit codes fill each 32-bit lane with neighbouring steps of one column.
inline constexpr int nibbles_in_lane = 8;

// In bytes of sums. Where its columns vary, a product reads its right operand in whole panels of up to this.
inline constexpr Index widest_panel = 256;

// Winograd's convolution: the points along an axis for a tile of results. One tap takes a tile of 1, and 3, 5
// or 7 take 2 or 4.
constexpr int winograd_points(Index tile, Index taps) { return static_cast<int>(tile + taps - 1); }
constexpr bool is_winograd_tile(Index tile, Index taps) {
  return taps == 1 ? tile == 1 : (taps == 3 || taps == 5 || taps == 7) && (tile == 2 || tile == 4);
}
// A block of more tiles would leave the second-level cache.
inline constexpr Index winograd_block = 30;
// In floats, from one point to the next. An odd number of cache lines spreads the points over a cache's sets.
constexpr Index winograd_pitch(Index channels) { return rounded_up(channels, 16) | 16; }
// In floats, for one tile's data and results.
constexpr Index winograd_slot(Index points, Index channels, Index filters) {
  return (points + 1) * (winograd_pitch(channels) + winograd_pitch(rounded_up(filters, 64)));
}

// The same for bytes: tiles of 4 x 4 results, and the bytes that one tile takes for its data and its sums.
inline constexpr Index byte_winograd_tile = 4, byte_winograd_points = 36;
inline constexpr Index byte_winograd_panel = 64;  // the bytes of sums kept at a time for one point or pixel
constexpr Index byte_winograd_pitch(Index channels) { return rounded_up(2 * channels, 64) | 64; }
constexpr Index byte_winograd_slot(Index channels) {
  return (byte_winograd_points + 1) * (byte_winograd_pitch(channels) + byte_winograd_panel) +
         byte_winograd_tile * byte_winograd_tile * byte_winograd_panel;
}

// In bytes. A table of this size leaves the cache, and is too large for each thread to have its own gradient.
inline constexpr Index large_table = 8 << 20;

// The sparse kernels' scratch, in 32-bit integers for each row.
constexpr Index sparse_product_scratch(Index slots) { return slots + 2; }
constexpr Index sparse_outer_scratch(Index slots) { return 5 * slots + 96; }

// In bytes. A call promises to take under 64 KiB of stack, and runs one kernel at a time.
inline constexpr Index widest_register = 64;
inline constexpr Index kernel_stack = 40 << 10;

// A routine works on the stack if that takes no more than this, and else in scratch. These are bytes for one
// thread.
inline constexpr Index routine_stack = 24 << 10;
constexpr Index ordering_scratch(Index kept) { return rounded_up(16 * kept, 64); }
constexpr Index fourier_scratch(Index points) { return (points + 1) * 2 * widest_register; }
// Matrices of up to so many elements lie in the lanes of vectors, several at a time.
inline constexpr Index matrix_in_lanes = routine_stack / widest_register;
constexpr Index matrix_scratch(Index rows, Index columns, Index element_bytes) {
  return rows * columns <= matrix_in_lanes ? rows * columns * widest_register
                                           : rounded_up(rows * columns * element_bytes, 64);
}

// The factor that a Fourier transform of this length is split by, or 0 if it has only large factors.
constexpr int fourier_radix(Index length) {
  if (length % 4 == 0) return 4;
  for (int factor = 2; factor <= 13; ++factor) {
    if (length % factor == 0) return factor;
  }
  return 0;
}

// Attention takes this many keys at a time, and its gradient at least this many. Both are whole register
// blocks.
inline constexpr Index attended_keys = 72, keys_for_gradient = 24;
// In vectors: what attention keeps on the stack for each vector of queries, and the room for that.
constexpr Index attention_stack(Index width, Index value_width) {
  return width + value_width + attended_keys;
}
constexpr Index attention_gradient_stack(Index width, Index value_width, Index keys = keys_for_gradient) {
  return width + value_width + (width > value_width ? width : value_width) + 2 * keys;
}
inline constexpr Index attention_room = (kernel_stack - 1024) / widest_register;

// A sweep along a row of up to this many vectors is unrolled.
inline constexpr Index unrolled_row = 9;

// How far ahead a scan fetches its sequences.
inline constexpr Index steps_ahead = 8;

// Products of up to this many multiply-adds may be inlined.
inline constexpr Index brief_product = 16384;

}  // namespace ingot::kernel_sizes
