// A product with a concat can be a sum of products with its pieces, and then nothing is copied.
#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// A piece's own product spares copying it, and costs one more pass over the result. That pays for a piece at
// least as wide as the result, for one that is sparse, and for one whose product can then leave its loop.
bool repays_own_product(Value piece, Value product, const Target& target) {
  const Index width = piece.size(-1).max();
  const Index columns = product.operand(1).rank() > 1 ? product.size(-1).max() : 1;
  const bool can_leave_loop = without_views(piece).is(OpId::step) || piece.node().loop != product.node().loop;
  return width >= columns || piece.is(OpId::multi_hot) || (can_leave_loop && width >= target.lanes);
}

// The concat's pieces. Neighbours that do not repay a product of their own are joined again. Empty where the
// concat is best left whole.
Values pieces_to_multiply(Value whole, Value product, const Target& target) {
  std::vector<Values> runs;
  bool last_is_alone = true;
  for (const Value piece : whole.operands()) {
    const bool is_alone = repays_own_product(piece, product, target);
    if (std::exchange(last_is_alone, is_alone) || is_alone) runs.emplace_back();
    runs.back().push_back(piece);
  }
  const bool has_sparse = std::ranges::any_of(whole.operands(), is::multi_hot());
  if (runs.size() == 1 || (std::ssize(runs) > most_split_pieces && !has_sparse)) return {};
  Values pieces;
  for (const Values& run : runs) pieces.push_back(concat(run, whole.axis()));
  return pieces;
}

Replacement sum_of_part_products(Value root, const Readers& readers, const Target& target) {
  Value whole, weights;
  if (!match(root, is::matmul(readers.only(is::all(whole, is_copying_concat)), weights)) ||
      whole.axis() != whole.rank() - 1)
    return std::nullopt;
  const Values pieces = pieces_to_multiply(whole, root, target);
  if (pieces.empty()) return std::nullopt;
  const Index inner_axis = std::max<Index>(weights.rank() - 2, 0);
  Value total;
  Dim start = 0;
  for (const Value piece : pieces) {
    const Value product =
        root.graph().copy(root.node(), {piece, slice(weights, inner_axis, start, piece.size(-1))});
    total = total ? total + product : product;
    start += piece.size(-1);
  }
  return total;
}

}  // namespace

extern const Pass slice_matmul_concat{"slice-matmul-concat",
                                      "`matmul(concat(a, b), w)` becomes a sum of products with slices of w.",
                                      &sweep_for_target<sum_of_part_products>};

}  // namespace ingot::passes
