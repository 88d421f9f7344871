// The passes that always run: they leave only what kernels can compute.
#include "ir/stable_log.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

Replacement drop_identity(Value root, const Readers& /*readers*/) {
  if (!root.is("identity")) return std::nullopt;
  return root.operand(0);
}

Replacement take_known_branch(Value root, const Readers& /*readers*/) {
  if (!root.is("where")) return std::nullopt;
  const auto condition = splat_of(root.operand(0));
  if (!condition) return std::nullopt;
  return root.operand(condition->integer() != 0 ? 1 : 2);
}

// An empty tensor has nothing to compute, and a sum of no terms is zero.
Replacement zero_for_empty(Value root, const Readers& /*readers*/) {
  const Form form = root.op().form;
  if (root.is("constant") || root.is("carry")) return std::nullopt;
  const auto is_empty = [&](NodeId id) { return ir::contains(root.graph().node(id).type.shape, 0); };
  const bool sums = form == Form::reduction || form == Form::product || form == Form::scatter;
  if (!is_empty(root.id()) && !(sums && std::ranges::any_of(root.node().operands, is_empty)))
    return std::nullopt;
  return full_like(root, 0);
}

// A few columns would leave most lanes idle, where each has a long, contiguous depth to fill them with.
bool is_few_dot_products(Value contraction) {
  const Index column = ir::innermost_axis(contraction.shape());
  if (contraction.axes().empty() || column < 0 || contraction.size(column) == ir::batch) return false;
  const Index depth = contraction.axes().back();
  const auto runs_along_depth = [&](Value x) {
    return x.size(depth) >= 32 && likely_layout(x).strides[depth] == 1;
  };
  return contraction.size(column) <= 4 && ir::is_real(contraction.dtype()) &&
         std::ranges::all_of(contraction.operands(), runs_along_depth);
}

// A product kernel runs its vectors along a fixed axis of one operand alone, and reuses them down the other's
// rows.
bool suits_product_kernel(Value contraction) {
  const Index column = ir::innermost_axis(contraction.shape());
  if (contraction.axes().empty() || column < 0 || contraction.size(column) == ir::batch) return false;
  const Index side = contraction.operand(0).size(column) == 1 ? 1 : 0;
  const Value vectors = contraction.operand(side);
  const Value factors = contraction.operand(1 - side);
  if (factors.size(column) != 1 || is_few_dot_products(contraction)) return false;
  // Without rows, a matrix that is new in each row of the batch would be packed for a single use.
  const bool has_rows = !ir::collapsed_axes(factors.shape(), vectors.shape()).empty();
  return has_rows || !vectors.is_batched() || !contraction.is_batched();
}

// With the depth as the last axis, the later passes see that both operands are contiguous.
Value as_dot_products(Value contraction) {
  const Index depth = contraction.axes().back();
  ir::Axes order = ir::all_axes(contraction.rank());
  std::rotate(order.begin() + depth, order.begin() + depth + 1, order.end());
  ir::Axes summed = contraction.axes();
  summed.back() = contraction.rank() - 1;
  const auto operand = [&](Index i) {
    return cast(transpose(contraction.operand(i), order), contraction.dtype());
  };
  const Value first = operand(0);
  return reshape(sum(first * operand(1), summed), contraction.shape());
}

}  // namespace

void set_training(Graph& graph, bool training) {
  rewrite(graph, {[&](Value root, const Readers& /*readers*/) -> Replacement {
            if (!root.is("training")) return std::nullopt;
            return full_like(root, training ? 1 : 0);
          }});
}

void stabilise_logarithms(Graph& graph) {
  rewrite(graph, {[](Value root, const Readers& /*readers*/) -> Replacement {
            const auto stable = stable_log(root);
            return stable ? Replacement(stable->build(stable->exponent)) : std::nullopt;
          }});
}

int remove_trivial_nodes(Graph& graph) {
  return rewrite(graph, {drop_identity, take_known_branch, zero_for_empty});
}

int expand_for_gradient(Graph& graph) {
  return rewrite(graph, {[](Value root, const Readers& /*readers*/) -> Replacement {
                   if (root.op().expand == nullptr || root.op().gradient != nullptr) return std::nullopt;
                   return root.op().expand(root);
                 }});
}

int expand_composites(Graph& graph) {
  return rewrite(graph, {[](Value root, const Readers& /*readers*/) -> Replacement {
                   if (root.op().expand == nullptr) return std::nullopt;
                   return root.op().expand(root);
                 }});
}

int lower_thin_products(Graph& graph) {
  return rewrite(graph, {[](Value root, const Readers& /*readers*/) -> Replacement {
                   if (!root.is("contract") || suits_product_kernel(root)) return std::nullopt;
                   return is_few_dot_products(root) ? as_dot_products(root) : as_sum_of_products(root);
                 }});
}

}  // namespace ingot::passes
