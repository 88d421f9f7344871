// All that the compiler assumes about a CPU. One source is built for every instruction set, so each number
// suits them all, and where they differ it suits the widest. ingot/kernel_sizes.hpp has what kernels must
// know too.
#pragma once

#include "ingot/kernel_sizes.hpp"

namespace ingot::passes {

struct Target {
  // The machine.
  Index register_bytes = 64;      // AVX-512's
  Index lanes = 16;               // floats in such a register
  Index line_bytes = 64;          // of a cache
  Index cache_bytes = 512 << 10;  // what a loop may expect of L2
  Index aliasing_bytes = 2048;  // rows that are a multiple of this apart compete for the same few sets of L1

  // Maps. Costs count instructions.
  double across_lanes_cost = 6;            // of reducing one vector to a number, by shuffles
  double costly_op_cost = 16;              // of such a function as `exp` or `tanh`
  double strided_lane_cost = 2;            // of loading or storing one lane by itself
  Index repeats_to_copy = 8;               // strided memory that is read this often repays a contiguous copy
  Index transposed_side = 8;               // a copy with two such sides turns squares in registers,
  Index elements_to_transpose = 16 << 10;  // and is worth making before a map of this size
  Index rows_in_block = 16;     // of a long reduction down columns: as many streams as a processor follows
  Index wide_row_bytes = 1024;  // from which such a reduction would skip most of each page
  Index unrolled_row = kernel_sizes::unrolled_row;  // vectors in the longest row whose sweeps are unrolled

  // The stack, in bytes. A call promises to take under 64 KiB, and runs one kernel at a time.
  Index kernel_stack = kernel_sizes::kernel_stack;
  Index row_cache_stack = 16 << 10;  // of that, for a row's costly values; the rest is for spilled registers
  Index inlined_kernel_stack = 8 << 10;  // an inlined kernel's stack adds to that of all the others
  Index named_pointers = 256;            // in one function, as each may hold a slot for the whole call

  // Products.
  Index dot_columns = 4;       // so few columns leave most lanes idle, and are better taken as dot products,
  Index dot_depth = 32;        // if those are at least this long, which repays reducing across the lanes
  Index rows_to_pack = 128;    // this many rows reread the right operand often enough to repay packing it,
  Index columns_to_pack = 64;  // if it is wider than this, a single panel, which is as good as packed
  Index shortest_group = 8;    // of weights that share a scale; with fewer, the scales are much of their size
  Index columns_to_prepare_bytes =
      32;  // repay a pass that gives bytes the sign and depth of a dot instruction
  Index table_visits_to_pack =
      4;  // rows of a batch for each row of a table: it is then read several times over
  Index table_rows_for_strided_one = 4;  // can be packed in the time that one is read at a stride
  Index most_packed_features = 4096;     // a panel of a table with more would not stay in the cache
  Index large_table = kernel_sizes::large_table;
  // Each tile and thread would stream a weight's gradient, so one of this size is summed after the tiles,
  Index large_gradient = 32 << 10;
  Index large_gradient_operands = 8;  // unless its operands would take over this many times its room

  Index attending_queries = lanes / 2;  // the fewest for attention's kernel, whose vectors run along them
  Index queries_to_copy_keys = 512;     // repay a copy that has each head's keys or values together

  // Winograd's convolution. Costs count multiply-adds of one register, as the direct form would take them.
  Index winograd_channels = lanes;    // the fewest on either side
  Index winograd_points = 36;         // the most, as rounding errors grow with them
  Index winograd_slots = 96;          // tiles of one picture in scratch: a block for each of several threads
  double winograd_point_cost = 7;     // of taking one register to a point, or back from one
  double winograd_tile_cost = 150;    // of finding its pixels and its results
  double filter_reading_cost = 8;     // of one register from beyond the cache
  double filter_packing_cost = 24;    // of one register at a point, where each call packs the filters
  double winograd_gain = 1.15;        // that is worth its larger filters and rounding errors
  Index training_batch = 8;           // that costs are weighed at; inference is weighed at one picture
  Index byte_winograd_channels = 32;  // a register of AVX2
  Index threads_on_same_tiles = 4;    // of a small picture of bytes; each needs scratch for them

  Index depthwise_taps = 7;  // each way, at most: a row of them stays in registers

  Index threads_in_routine = 8;  // that a transform or a sort has scratch for, outside tiles

  // Tiles and threads. Work counts multiply-adds, or bytes moved within one core.
  Index work_per_thread = 1'000'000;  // less does not repay waking a thread
  Index work_per_moved_byte = 8;      // from one core's cache to another's
  Index most_tile_rows = 1 << 16;     // past this, a longer loop gains nothing
  // A shorter fixed axis gains more from code for its exact length, unless it overflows the cache.
  Index rows_to_tile = 64;
  // Each step of a scan reads the weights again, from further away the larger they are. So a tile has a row
  // for each so many bytes of them, within these bounds.
  Index step_weight_bytes_per_row = 16 << 10;
  Index fewest_step_rows = 2, most_step_rows = 16;

  // Bands of matrices and of pictures.
  Index bytes_to_band = cache_bytes;  // a smaller intermediate stays in the cache as it is
  Index band_rows = 48;               // whole register blocks on every instruction set
  Index thin_matrix = 4 * band_rows;  // up to this many rows or columns, it takes no more than a few bands do
  Index strip_bytes = cache_bytes;  // for the rows of all layers in one band of a picture, and their weights
  Index weights_per_strip_byte =
      4;  // that a band may read again from beyond the cache: they are only read, and ahead

  // Prefetching, by a step's bytes in one sequence.
  Index shortest_prefetched = 32;   // a shorter step shares its line with the next ones
  Index longest_prefetched = 2048;  // a longer one is a stream that the processor follows by itself

  // Inlining. Up to these sizes, a call would cost about as much as the work.
  Index brief_product = kernel_sizes::brief_product;  // multiply-adds
  Index brief_map = 256;                              // elements
  Index one_row_kernels = 12;                         // in a tile loop that gets code for a single row
  Index one_row_flops = 4 * brief_product;            // for each row of such a loop
};

}  // namespace ingot::passes
