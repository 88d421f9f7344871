// A concat is a copy, unless its operands are written into place or its readers take the pieces one by one.
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// Whether x is a product of two slices of one tensor. It may have been scaled, rounded and cast since, as
// integers are.
bool is_pairwise_mul(Value x) {
  while (x.is(OpId::cast) ||
         (x.is(OpId::add, OpId::mul, OpId::div, OpId::shift_right) && splat_of(x.operand(1))))
    x = x.operand(0);
  Value a, b;
  return match(x, is::mul(is::slice(a), is::slice(b))) && a == b;
}

// Computes the region for each piece of `whole`, on the matching slices of its other leaves.
Value piece_by_piece(const Region& region, Value whole) {
  const Index axis = whole.axis();
  Values results;
  Dim start = 0;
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
  if (depth == 0 || x.form() != Form::elementwise) return false;
  for (Index i = 0; i < x.arity(); ++i) {
    if ((i == 0 || x.operand(i) != x.operand(0)) && may_reach_concat(x.operand(i), depth - 1)) return true;
  }
  return false;
}

template <std::size_t MostLeaves>
Replacement exchange_concat(Value root, const Readers& readers) {
  if (root.form() != Form::elementwise || !may_reach_concat(root)) return std::nullopt;
  const Region region(root, readers);
  if (region.leaves().size() > MostLeaves) return std::nullopt;
  for (const Value leaf : region.leaves()) {
    if (is_copying_concat(leaf) && region.is_only_reader_of(leaf) && leaf.arity() <= most_split_pieces)
      return piece_by_piece(region, leaf);
  }
  return std::nullopt;
}

// Most graphs have no concat, and can skip the search behind each node.
template <std::size_t MostLeaves>
int exchange_concats(Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_copying_concat(graph[id])) return sweep<exchange_concat<MostLeaves>>(graph);
  }
  return 0;
}

Replacement place_operands(Value root) {
  return is_copying_concat(root) ? with_attributes(root, attr::Concat{root.axis(), true}) : Replacement();
}

Replacement place_pairwise_products(Value root) {
  return is_copying_concat(root) && std::ranges::all_of(root.operands(), is_pairwise_mul)
             ? place_operands(root)
             : std::nullopt;
}

}  // namespace

extern const Pass fuse_pairwise_concat{
    "fuse-pairwise-concat",
    "Has the halves of a concat of pairwise products written into place. Later passes then leave it whole.",
    &sweep<place_pairwise_products>};

extern const Pass exchange_concat_unary{
    "exchange-concat-unary", "`f(concat(a, b))` becomes `concat(f(a), f(b))`.", &exchange_concats<1>};

extern const Pass split_concat_readers{
    "split-concat-readers", "`f(concat(a, b), c)` becomes `concat(f(a, slice(c)), f(b, slice(c)))`.",
    &exchange_concats<SIZE_MAX>};

extern const Pass place_concat_operands{"place-concat-operands",
                                        "Has the operands of the remaining concats written into place.",
                                        &sweep<place_operands>};

}  // namespace ingot::passes
