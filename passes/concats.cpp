// A concat is a copy, unless its operands are written into place or its readers take the pieces one by one.
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

constexpr Index most_pieces = 32;  // each becomes a kernel

bool is_copying_concat(Value x) { return x.is("concat") && !x.attributes().flag; }

bool is_pairwise_mul(Value x) {
  return x.is("mul") && x.operand(0).is("slice") && x.operand(1).is("slice") &&
         x.operand(0).operand(0) == x.operand(1).operand(0);
}

// Computes the region for each piece of `whole`, on the matching slices of its other leaves.
Value piece_by_piece(const Region& region, Value whole) {
  const Index axis = whole.axis();
  Values results;
  Index start = 0;
  for (const Value piece : whole.operands()) {
    results.push_back(region.rebuild(piece.shape(), [&](Value leaf) {
      return leaf == whole ? piece : slice(leaf, axis, start, piece.size(axis));
    }));
    start += piece.size(axis);
  }
  return concat(results, axis);
}

// A quick look that spares most nodes the search for a region.
bool may_reach_concat(Value x, int depth = 8) {
  if (is_copying_concat(x)) return true;
  if (depth == 0 || x.op().form != Form::elementwise) return false;
  for (Index i = 0; i < x.arity(); ++i) {
    if ((i == 0 || x.operand(i) != x.operand(0)) && may_reach_concat(x.operand(i), depth - 1)) return true;
  }
  return false;
}

Rule exchange_concat(std::size_t most_leaves) {
  return [most_leaves](Value root, const Readers& readers) -> Replacement {
    if (root.op().form != Form::elementwise || !may_reach_concat(root)) return std::nullopt;
    const Region region(root, readers);
    if (region.leaves().size() > most_leaves) return std::nullopt;
    for (const Value leaf : region.leaves()) {
      if (is_copying_concat(leaf) && region.is_only_reader_of(leaf) && leaf.arity() <= most_pieces) {
        return piece_by_piece(region, leaf);
      }
    }
    return std::nullopt;
  };
}

// A piece's own product spares copying it, and costs one more pass over the result. That pays for a piece at
// least as wide as the result, for one that is sparse, and for one whose product can then leave its loop.
bool repays_own_product(Value piece, Value product) {
  constexpr Index narrowest_to_hoist = 16;
  const Index columns = product.operand(1).rank() > 1 ? product.size(-1) : 1;
  Value source = piece;
  while (source.op().form == Form::view) source = source.operand(0);
  const bool can_leave_loop = source.is("step") || piece.node().loop != product.node().loop;
  return piece.size(-1) >= columns || piece.is("multi_hot") ||
         (can_leave_loop && piece.size(-1) >= narrowest_to_hoist);
}

// The concat's pieces, with each run of those that do not repay a product joined again.
Values pieces_to_multiply(Value whole, Value product) {
  std::vector<Values> runs;
  bool last_is_alone = true;
  for (const Value piece : whole.operands()) {
    const bool is_alone = repays_own_product(piece, product);
    if (std::exchange(last_is_alone, is_alone) || is_alone) runs.emplace_back();
    runs.back().push_back(piece);
  }
  const bool has_sparse = std::ranges::any_of(whole.operands(), [](Value x) { return x.is("multi_hot"); });
  if (runs.size() == 1 || (std::ssize(runs) > most_pieces && !has_sparse)) return {};
  Values pieces;
  for (const Values& run : runs) pieces.push_back(concat(run, whole.axis()));
  return pieces;
}

Replacement sum_of_part_products(Value root, const Readers& readers) {
  if (!root.is("matmul")) return std::nullopt;
  const Value whole = root.operand(0);
  const Value weights = root.operand(1);
  if (!is_copying_concat(whole) || whole.axis() != whole.rank() - 1 || !readers.single(whole))
    return std::nullopt;
  const Values pieces = pieces_to_multiply(whole, root);
  if (pieces.empty()) return std::nullopt;
  const Index inner_axis = std::max<Index>(weights.rank() - 2, 0);
  Value total;
  Index start = 0;
  for (const Value piece : pieces) {
    const Value product =
        root.graph().copy(root.node(), {piece, slice(weights, inner_axis, start, piece.size(-1))});
    total = total ? total + product : product;
    start += piece.size(-1);
  }
  return total;
}

}  // namespace

int fuse_pairwise_concat(Graph& graph) {
  return rewrite(graph, {[](Value root, const Readers& /*readers*/) -> Replacement {
                   if (!is_copying_concat(root) || !std::ranges::all_of(root.operands(), is_pairwise_mul))
                     return std::nullopt;
                   return with_flag(root);
                 }});
}

int exchange_concat_unary(Graph& graph) { return rewrite(graph, {exchange_concat(1)}); }

int slice_matmul_concat(Graph& graph) { return rewrite(graph, {sum_of_part_products}); }

int split_concat_readers(Graph& graph) { return rewrite(graph, {exchange_concat(SIZE_MAX)}); }

int place_concat_operands(Graph& graph) {
  return rewrite(graph, {[](Value root, const Readers& /*readers*/) -> Replacement {
                   if (!is_copying_concat(root)) return std::nullopt;
                   return with_flag(root);
                 }});
}

}  // namespace ingot::passes
