#include "passes/registry.hpp"

// Declares a pass where it is used, so that no header need list it too.
#define PASS(name)          \
  [] {                      \
    extern const Pass name; \
    return &(name);         \
  }()

namespace ingot::passes {

const Pipeline& pipeline() {
  static const Round clean_up{
      PASS(remove_trivial_nodes), PASS(fold_constants), PASS(merge_common_subexpressions),
      PASS(simplify_views),       PASS(sink_views),     PASS(simplify_algebra),
  };
  const auto clean_up_and = [](const Round& more) {
    Round round = clean_up;
    round.insert(round.end(), more.begin(), more.end());
    return round;
  };
  // clang-format off
  static const Pipeline passes{
      .as_written = {
          {PASS(prepare_branches)},
          {PASS(find_rows)},
          clean_up,
          {PASS(use_winograd)},
          {PASS(fuse_attention)},
          {PASS(attend_in_rings)},
          {PASS(fuse_pairwise_concat)},
          {PASS(exchange_select_elementwise)},
          {PASS(exchange_concat_unary)},
          {PASS(slice_matmul_concat)},
          {PASS(exchange_select_elementwise)},  // which the sums of part products give more to do
          {PASS(fuse_sparse_affine)},
          {PASS(split_summed_tables), PASS(simplify_views)},
          {PASS(fuse_sparse_activation)},
          {PASS(fuse_select_matmul)},
          {PASS(use_reciprocals)},
          {PASS(fold_linear)},
          {PASS(expand_for_gradient)},
          clean_up,
          {PASS(move_out_of_loops), PASS(merge_common_subexpressions), PASS(simplify_views)},
      },
      .to_primitives = {
          {PASS(use_byte_products)},
          {PASS(absorb_decoding)},
          {PASS(simplify_quantising)},
          {PASS(expand_composites)},
          clean_up_and({PASS(move_out_of_loops), PASS(split_concat_readers)}),
          {PASS(use_depthwise_kernel)},
          {PASS(lower_thin_products)},
          clean_up_and({PASS(compute_slices_apart)}),
          {PASS(use_dot_products)},
          {PASS(use_ranges), PASS(merge_common_subexpressions)},
          {PASS(fuse_quantising)},
          {PASS(block_long_columns)},
          {PASS(copy_strided_broadcasts)},
          {PASS(place_concat_operands)},
          {PASS(split_gradient_sums)},
          {PASS(update_state_in_place)},
      },
      .derivations = {PASS(count_saturation), PASS(derive_accumulators), PASS(derive_shortest_block)},
      .to_kernels = {PASS(fuse_kernels)},
      .to_program = {
          PASS(select_kernels),
          PASS(drop_needless_undo),
          PASS(share_large_tables),
          PASS(guard_optional_work),
          PASS(tile_batch),
          PASS(tile_pictures),
          PASS(tile_matrices),
          PASS(store_state_directly),
          PASS(prefetch_steps),
          PASS(choose_inlining),
          PASS(reuse_memory),
      },
  };
  // clang-format on
  return passes;
}

const Round& all_passes() {
  static const Round all = [] {
    std::vector<Round> rounds = pipeline().as_written;
    rounds.insert(rounds.end(), pipeline().to_primitives.begin(), pipeline().to_primitives.end());
    rounds.insert(rounds.end(), {pipeline().derivations, pipeline().to_kernels, pipeline().to_program});
    Round once;
    for (const Round& round : rounds)
      std::ranges::copy_if(round, std::back_inserter(once),
                           [&](const Pass* pass) { return !contains(once, pass); });
    return once;
  }();
  return all;
}

const Pass* find_pass(std::string_view name) {
  const auto found = std::ranges::find(all_passes(), name, &Pass::name);
  return found == all_passes().end() ? nullptr : *found;
}

}  // namespace ingot::passes
