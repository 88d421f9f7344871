// Contractions that would leave a product kernel idle become sums of elementwise products, which fuse.
#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// A few columns would leave most lanes idle, where each has a long, contiguous depth to fill them with.
bool is_few_dot_products(Value contraction, const Target& target) {
  const Index column = innermost_axis(contraction.shape());
  if (contraction.axes().empty() || column < 0) return false;
  const Index depth = contraction.axes().back();
  const auto runs_along_depth = [&](Value x) {
    return x.size(depth).at(1) >= target.dot_depth && likely_layout(x).strides[depth] == 1;
  };
  // For a single filter, all windows would be packed, and each then used once.
  const Value matrix = contraction.operand(contraction.operand(0).size(column) == 1 ? 1 : 0);
  const bool is_used_once = count(matrix.shape()) == count(joint_shape(contraction.operand(0).shape(),
                                                                       contraction.operand(1).shape())) &&
                            kernels::without_aliases(matrix).is(OpId::window);
  const bool has_few =
      contraction.size(column).is_fixed() && contraction.size(column).fixed() <= target.dot_columns;
  return is_real(contraction.dtype()) &&
         (is_used_once ? runs_along_depth(matrix)
                       : has_few && std::ranges::all_of(contraction.operands(), runs_along_depth));
}

// A product kernel loads vectors along an axis of one operand, and reuses them for the other's rows.
bool suits_product_kernel(Value contraction, const Target& target) {
  const Index column = innermost_axis(contraction.shape());
  if (contraction.axes().empty() || column < 0) return false;
  const Index side = contraction.operand(0).size(column) == 1 ? 1 : 0;
  const Value vectors = contraction.operand(side);
  const Value factors = contraction.operand(1 - side);
  if (factors.size(column) != 1 || is_few_dot_products(contraction, target)) return false;
  // Without rows, a matrix that is new in each row of the batch would be packed for a single use, and so
  // would one whose columns vary.
  const bool has_rows = !collapsed_axes(factors.shape(), vectors.shape()).empty();
  return has_rows ||
         (vectors.size(column).is_fixed() && (!vectors.is_batched() || !contraction.is_batched()));
}

// With the depth as the last axis, the later passes see that both operands are contiguous.
Value as_dot_products(Value contraction) {
  const Index depth = contraction.axes().back();
  const Axes order = moving(contraction.rank(), depth, contraction.rank() - 1);
  Axes summed = contraction.axes();
  summed.back() = contraction.rank() - 1;
  const auto operand = [&](Index i) {
    return cast(transpose(contraction.operand(i), order), contraction.dtype());
  };
  const Value first = operand(0);
  return reshape(sum(first * operand(1), summed), contraction.shape());
}

Replacement as_maps(Value root, const Readers& /*readers*/, const Target& target) {
  if (!root.is(OpId::contract) || suits_product_kernel(root, target)) return std::nullopt;
  return is_few_dot_products(root, target) ? as_dot_products(root) : as_sum_of_products(root);
}

}  // namespace

extern const Pass lower_thin_products{
    "lower-thin-products",
    "Dot products, outer products, and a vector times a matrix that is new in each row become maps and sums.",
    &sweep_for_target<as_maps>, Pass::required};

}  // namespace ingot::passes
