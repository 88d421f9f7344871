// The passes on the Graph. Each makes one sweep, and gives the number of rewrites.
#pragma once

#include "ir/module.hpp"

namespace ingot::passes {

// expansion.cpp
void set_training(ir::Graph& graph, bool training);
void stabilise_logarithms(ir::Graph& graph);
int remove_trivial_nodes(ir::Graph& graph);
int expand_for_gradient(ir::Graph& graph);
int expand_composites(ir::Graph& graph);
int lower_thin_products(ir::Graph& graph);

// redundancy.cpp
int merge_common_subexpressions(ir::Graph& graph);
int fold_constants(ir::Graph& graph);

// algebra.cpp
int simplify_algebra(ir::Graph& graph);
int fold_linear(ir::Graph& graph);

// views.cpp
int simplify_views(ir::Graph& graph);
int sink_views(ir::Graph& graph);
int copy_strided_broadcasts(ir::Graph& graph);

// concats.cpp
int fuse_pairwise_concat(ir::Graph& graph);
int exchange_concat_unary(ir::Graph& graph);
int slice_matmul_concat(ir::Graph& graph);
int split_concat_readers(ir::Graph& graph);
int place_concat_operands(ir::Graph& graph);

// sparse.cpp
int exchange_select_elementwise(ir::Graph& graph);
int fuse_sparse_affine(ir::Graph& graph);
int fuse_sparse_activation(ir::Graph& graph);
int fuse_select_matmul(ir::Graph& graph);

// attention.cpp
int skip_causal_half(ir::Graph& graph);

// dots.cpp
int use_dot_products(ir::Graph& graph);

// loops.cpp
int move_out_of_loops(ir::Graph& graph);

// state.cpp
int update_state_in_place(ir::Graph& graph);

// differentiate.cpp
// Adds the loss's gradient for each of these arguments to the results.
void differentiate(ir::Graph& graph, const std::vector<ir::Declaration>& params,
                   const std::vector<ir::Declaration>& inputs);
int split_gradient_sums(ir::Graph& graph);

}  // namespace ingot::passes
