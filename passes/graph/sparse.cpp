// From a sparse net's plain form to the one that touches only active features and chosen buckets.
#include "passes/graph/sparse.hpp"

namespace ingot::passes {
namespace {

Replacement select_first(Value root, const Readers& readers) {
  Value x, bucket;
  if (!match(root, is::select(readers.only(x), bucket)) || x.form() != Form::elementwise) return std::nullopt;
  return Region(x, readers).rebuild(root.shape(), [&](Value leaf) {
    const bool same_in_each_bucket = leaf.is(OpId::broadcast) && leaf.operand(0).size(1) == 1;
    return same_in_each_bucket ? broadcast(leaf.operand(0), root.shape())
                               : select(leaf, bucket, root.as<attr::Select>().buckets);
  });
}

// The table as it was before any cast to a wider dtype, which the sparse kernels do in registers.
Value before_widening(Value table) {
  Values views;
  Value narrowest;
  std::size_t views_to_repeat = 0;
  for (Value x = table; x.form() == Form::view || x.is(OpId::cast); x = x.operand(0)) {
    if (x.form() == Form::view) {
      views.push_back(x);
      continue;
    }
    const DType from = x.operand(0).dtype();
    const bool keeps_values = is_integer(from) || (is_float(from) && is_float(x.dtype()));
    if (!keeps_values || size_of(from) >= size_of(x.dtype())) break;
    narrowest = x.operand(0);
    views_to_repeat = views.size();
  }
  if (!narrowest) return table;
  views.resize(views_to_repeat);
  return through_views(narrowest, views);
}

// The dense product takes a step for each feature, and the sparse one for each slot, which costs as much as
// two. Making the multi-hot costs about the difference, and is saved unless others read it.
Replacement sum_rows_if_few(Value root, const Readers& readers) {
  Value hot, indices;
  if (!match(root, is::matmul(is::all(hot, is::multi_hot(indices))))) return std::nullopt;
  const Index fewest_features = indices.size(-1).max() * (readers.single(hot) ? 1 : 2);
  return hot.size(-1).max() < fewest_features ? std::nullopt : sum_active_rows(root);
}

// The one operand that is not a splat or a broadcast, if there is just one.
Value main_operand(Value x) {
  Values varying = x.operands();
  std::erase_if(varying, [](Value operand) { return splat_of(operand) || operand.is(OpId::broadcast); });
  return x.form() == Form::elementwise && varying.size() == 1 ? varying[0] : Value{};
}

Value with_main_operand(Value x, Value replacement) {
  Values operands = x.operands();
  std::ranges::replace(operands, main_operand(x), replacement);
  return x.graph().copy(x.node(), operands);
}

// An activation's gradient reads only its result, so that is the one value to store, from the sparse kernel's
// epilogue. Of `screlu` it is the clamp, which each reader squares again.
Replacement join_activation(Value root, const Readers& readers) {
  if (root.form() != Form::elementwise || root.is(OpId::add, OpId::cast)) return std::nullopt;
  const Value affine = main_operand(root);
  if (!affine || !readers.single(affine)) return std::nullopt;
  const Value product = affine.is(OpId::add) ? main_operand(affine) : affine;
  if (!product || !product.is(OpId::sparse_product) || product.as<attr::SparseProduct>().activated ||
      !readers.single(product)) {
    return std::nullopt;
  }
  const Value joined = with_attributes(product, attr::SparseProduct{true});
  const Value activated =
      with_main_operand(root, affine == product ? joined : with_main_operand(affine, joined));
  return root.graph().add(OpId::keep, {activated}, root.type());
}

Replacement multiply_by_own_bucket(Value root, const Readers& readers) {
  Value x, weights, bucket;
  if (!match(root, is::select(readers.only(is::matmul(x, weights)), bucket)) || x.rank() != 2 ||
      weights.rank() != 2 || !weights.is_fixed())
    return std::nullopt;
  root.graph().origin = root.operand(0).node().origin;
  if (root.size(1).fixed() > 1) {
    const Value matrices = reshape(weights, {x.size(1), root.as<attr::Select>().buckets, root.size(1)});
    return routed_product(bucket, x, transpose(matrices, {1, 0, 2}), root.dtype());
  }
  // A single column is a dot product, which fuses with what computes x.
  const Value own = gather(transpose(weights, {1, 0}), broadcast(unsqueeze(bucket, 1), x.shape()), 0);
  const Value wide = cast(x, root.dtype());
  return sum(wide * cast(own, root.dtype()), {1});
}

}  // namespace

Replacement sum_active_rows(Value root) {
  Value hot, indices, table;
  if (!match(root, is::matmul(is::all(hot, is::multi_hot(indices)), table)) || table.rank() != 2)
    return std::nullopt;
  if (!table.is_fixed() || !indices.size(-1).is_fixed()) return std::nullopt;
  const Value values = hot.arity() > 1 ? hot.operand(1) : Value{};
  const bool may_wrap_first = hot.dtype() != root.dtype() && (values || indices.size(-1).fixed() > INT8_MAX);
  if (may_wrap_first) return std::nullopt;
  return sparse_product(indices, before_widening(table), values, root.dtype());
}

extern const Pass exchange_select_elementwise{"exchange-select-elementwise",
                                              "`select(f(a, b))` becomes `f(select(a), select(b))`.",
                                              &sweep<select_first>};

extern const Pass fuse_sparse_affine{
    "fuse-sparse-affine", "`matmul(multi_hot(i), w)` becomes one sparse kernel, which a bias joins later.",
    &sweep<sum_rows_if_few>};

extern const Pass fuse_sparse_activation{
    "fuse-sparse-activation",
    "An activation joins its sparse kernel, which stores only the value that the gradient needs too.",
    &sweep<join_activation>};

extern const Pass fuse_select_matmul{"fuse-select-matmul",
                                     "`select(matmul(x, w))` computes only each row's own bucket.",
                                     &sweep<multiply_by_own_bucket>};

}  // namespace ingot::passes
