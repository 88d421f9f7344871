#include "passes/manager.hpp"

#include "ir/schedule.hpp"
#include "ir/verify.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {

const std::vector<Pass>& all_passes() {
  static const std::vector<Pass> passes = {
      {"remove-trivial-nodes", "Drops identities, branches on constants and empty tensors.",
       remove_trivial_nodes, false},
      {"merge-common-subexpressions", "Computes equal nodes once.", merge_common_subexpressions},
      {"fold-constants", "Computes what depends on constants alone.", fold_constants},
      {"simplify-algebra", "Applies identities that hold for every input.", simplify_algebra},
      {"simplify-views", "Merges views, and slices before computing.", simplify_views},
      {"sink-views", "Computes in the producer's layout, and transposes or reshapes afterwards.", sink_views},
      {"fuse-pairwise-concat", "Has the halves of a concat of pairwise products written into place.",
       fuse_pairwise_concat},
      {"exchange-select-elementwise", "select(f(a, b)) becomes f(select(a), select(b)).",
       exchange_select_elementwise},
      {"exchange-concat-unary", "f(concat(a, b)) becomes concat(f(a), f(b)).", exchange_concat_unary},
      {"slice-matmul-concat", "matmul(concat(a, b), w) becomes a sum of products with slices of w.",
       slice_matmul_concat},
      {"fuse-sparse-affine", "matmul(multi_hot(i), w) + b becomes one sparse kernel.", fuse_sparse_affine},
      {"fuse-sparse-activation", "The activation joins that kernel, and one value is kept.",
       fuse_sparse_activation},
      {"fuse-select-matmul", "select(matmul(x, w)) computes only each row's own bucket.", fuse_select_matmul},
      {"skip-causal-half", "Causal attention goes by blocks of queries, which leave out later keys.",
       skip_causal_half},
      {"fold-linear", "Merges linear combinations, and finds power errors and affine layers.", fold_linear},
      {"expand-for-gradient", "Expands the composites that have no gradient of their own.",
       expand_for_gradient, false},
      {"move-out-of-loops", "Products that need no carry are done for all steps at once.", move_out_of_loops},
      {"expand-composites", "Expands the remaining composites.", expand_composites, false},
      {"lower-thin-products", "Dot and outer products become maps and sums.", lower_thin_products, false},
      {"split-concat-readers", "Elementwise work on a concat is done piece by piece.", split_concat_readers},
      {"use-dot-products", "Integer sums of products take 16-bit factors, where their ranges allow.",
       use_dot_products},
      {"copy-strided-broadcasts", "A strided operand that is read many times is made contiguous first.",
       copy_strided_broadcasts},
      {"place-concat-operands", "Has the operands of the remaining concats written into place.",
       place_concat_operands},
      {"split-gradient-sums", "Each term of a gradient is added into it by its own kernel.",
       split_gradient_sums},
      {"update-state-in-place", "A scatter into state touches only the rows that it names.",
       update_state_in_place},
      {"fuse-kernels", "Joins elementwise work, row reductions and epilogues into one kernel."},
      {"tile-batch", "Runs kernels tile by tile of the batch, and shares the tiles among threads."},
      {"store-state-directly", "A call that cannot fail writes the next state without a copy."},
      {"prefetch-steps", "A scan fetches its sequences some steps ahead."},
      {"reuse-memory", "Puts results over dead buffers, or in place over an operand."},
  };
  return passes;
}

int Manager::run(std::string_view name, ir::Graph& graph) {
  constexpr int most_sweeps = 100'000;
  const Pass& pass = *std::ranges::find(all_passes(), name, &Pass::name);
  if (pass.optional && !options_.enabled(name)) return 0;
  int total = 0;
  for (int sweep = 0, rewrites = 0; (rewrites = pass.run(graph)) > 0; ++sweep) {
    if (sweep == most_sweeps) throw std::logic_error(fmt::format("the pass {} does not settle", name));
    total += rewrites;
    graph = without_dead_nodes(graph);
  }
  if (total == 0) return 0;
  verify(graph, name);
  counts_[std::string(name)] += total;
  if (options_.observe) options_.observe(name, total, graph);
  return total;
}

void Manager::run_together(std::initializer_list<std::string_view> passes, ir::Graph& graph) {
  // Each pass ends at its own fixpoint, so all are at one when the others have since changed nothing.
  for (std::size_t turn = 0, settled = 0; settled < passes.size(); ++turn) {
    settled = run(passes.begin()[turn % passes.size()], graph) > 0 ? 1 : settled + 1;
  }
}

}  // namespace ingot::passes
