// From a sparse net's plain form to the one that touches only active features and chosen buckets.
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

Replacement select_first(Value root, const Readers& readers) {
  if (!root.is("select")) return std::nullopt;
  const Value x = root.operand(0);
  if (x.op().form != Form::elementwise || !readers.single(x)) return std::nullopt;
  return Region(x, readers).rebuild(root.shape(), [&](Value leaf) {
    const bool same_in_each_bucket = leaf.is("broadcast") && leaf.operand(0).size(1) == 1;
    return same_in_each_bucket ? broadcast(leaf.operand(0), root.shape())
                               : select(leaf, root.operand(1), root.attributes().step);
  });
}

// It pays even where the multi-hot has other readers.
Replacement sum_active_rows(Value root, const Readers& /*readers*/) {
  if (!root.is("matmul") || !root.operand(0).is("multi_hot") || root.operand(1).rank() != 2)
    return std::nullopt;
  const Value hot = root.operand(0);
  const Value indices = hot.operand(0);
  const Value values = hot.arity() > 1 ? hot.operand(1) : Value{};
  const bool may_wrap_first = hot.dtype() != root.dtype() && (values || indices.size(-1) > INT8_MAX);
  if (root.operand(1).is_batched() || may_wrap_first) return std::nullopt;
  return sparse_product(indices, cast(root.operand(1), root.dtype()), values);
}

// The one operand that is not a splat or a broadcast, if there is just one.
Value main_operand(Value x) {
  Values varying = x.operands();
  std::erase_if(varying, [](Value operand) { return splat_of(operand) || operand.is("broadcast"); });
  return x.op().form == Form::elementwise && varying.size() == 1 ? varying[0] : Value{};
}

Value with_main_operand(Value x, Value replacement) {
  Values operands = x.operands();
  std::ranges::replace(operands, main_operand(x), replacement);
  return x.graph().copy(x.node(), operands);
}

// The activations' gradients read only their results. Keeping that one value makes it the sparse kernel's
// epilogue, and leaves a square after it to be computed again by each reader.
Replacement join_activation(Value root, const Readers& readers) {
  if (root.op().form != Form::elementwise || root.is("add") || root.is("cast")) return std::nullopt;
  const Value affine = main_operand(root);
  if (!affine || !readers.single(affine)) return std::nullopt;
  const Value product = affine.is("add") ? main_operand(affine) : affine;
  if (!product || !product.is("sparse_product") || product.attributes().flag || !readers.single(product)) {
    return std::nullopt;
  }
  const Value joined = with_flag(product);
  const Value activated =
      with_main_operand(root, affine == product ? joined : with_main_operand(affine, joined));
  return root.graph().add("keep", {activated}, root.type());
}

Replacement multiply_by_own_bucket(Value root, const Readers& readers) {
  if (!root.is("select") || !root.operand(0).is("matmul") || !readers.single(root.operand(0)))
    return std::nullopt;
  const Value product = root.operand(0);
  const Value x = product.operand(0);
  const Value weights = product.operand(1);
  if (x.rank() != 2 || weights.rank() != 2) return std::nullopt;
  root.graph().origin = product.node().origin;
  const Value bucket = root.operand(1);
  if (root.size(1) > 1) {
    const Value matrices = reshape(weights, {x.size(1), root.attributes().step, root.size(1)});
    return routed_product(bucket, x, transpose(matrices, {1, 0, 2}), root.dtype());
  }
  // A single column is a dot product, which fuses with what computes x.
  const Value own = gather(transpose(weights, {1, 0}), broadcast(unsqueeze(bucket, 1), x.shape()), 0);
  const Value wide = cast(x, root.dtype());
  return sum(wide * cast(own, root.dtype()), {1});
}

}  // namespace

int exchange_select_elementwise(Graph& graph) { return rewrite(graph, {select_first}); }
int fuse_sparse_affine(Graph& graph) { return rewrite(graph, {sum_active_rows}); }
int fuse_sparse_activation(Graph& graph) { return rewrite(graph, {join_activation}); }
int fuse_select_matmul(Graph& graph) { return rewrite(graph, {multiply_by_own_bucket}); }

}  // namespace ingot::passes
