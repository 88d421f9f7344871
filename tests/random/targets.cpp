#include "tests/random/targets.hpp"

#include <vector>

#include "tests/random/dice.hpp"

namespace ingot::hunt {
namespace {

using passes::Target;

struct Threshold {
  Index Target::*member;
  std::vector<Index> low_values;
};

// Trial sets those of bands, attention and Winograd's costs. The kernels share `large_table`, `kernel_stack`
// and `unrolled_row`, so only a graph of the real size can cross those three.
const std::vector<Threshold> thresholds = {
    {&Target::cache_bytes, {256, 4096}},
    {&Target::aliasing_bytes, {16, 64}},
    {&Target::repeats_to_copy, {2, 3}},
    {&Target::transposed_side, {2, 4}},
    {&Target::elements_to_transpose, {4, 64}},
    {&Target::rows_in_block, {2, 3}},
    {&Target::wide_row_bytes, {8, 32}},
    {&Target::row_cache_stack, {0, 256}},
    {&Target::inlined_kernel_stack, {0, 256}},
    {&Target::named_pointers, {0, 3}},
    {&Target::dot_columns, {0, 2}},
    {&Target::dot_depth, {2, 4}},
    {&Target::rows_to_pack, {2, 4}},
    {&Target::columns_to_pack, {1, 4}},
    {&Target::shortest_group, {1, 2}},
    {&Target::columns_to_prepare_bytes, {1, 4}},
    {&Target::table_visits_to_pack, {1}},
    {&Target::table_rows_for_strided_one, {1}},
    {&Target::most_packed_features, {4, 8}},
    {&Target::large_gradient, {4, 64}},
    {&Target::large_gradient_operands, {1, 2}},
    {&Target::queries_to_copy_keys, {2, 8}},
    {&Target::winograd_channels, {2, 4}},
    {&Target::winograd_points, {16, 24}},
    {&Target::byte_winograd_channels, {16}},
    {&Target::threads_on_same_tiles, {1, 2}},
    {&Target::depthwise_taps, {2, 3}},
    {&Target::threads_in_routine, {1, 2}},
    {&Target::work_per_thread, {1, 300}},
    {&Target::most_tile_rows, {2, 5}},
    {&Target::rows_to_tile, {2, 4}},
    {&Target::step_weight_bytes_per_row, {4, 32}},
    {&Target::thin_matrix, {2, 8}},
    {&Target::weights_per_strip_byte, {1}},
    {&Target::shortest_prefetched, {1, 8}},
    {&Target::longest_prefetched, {64}},
    {&Target::brief_product, {0, 64}},
    {&Target::brief_map, {0, 8}},
    {&Target::one_row_kernels, {0, 2}},
    {&Target::one_row_flops, {0, 64}},
};

}  // namespace

Target with_low_thresholds(Target target, std::int64_t seed) {
  Dice dice(seed * 3 + 1);
  if (dice.percent(50)) return target;
  for (const Threshold& threshold : thresholds) {
    if (dice.percent(50)) target.*threshold.member = dice.pick(threshold.low_values);
  }
  return target;
}

}  // namespace ingot::hunt
