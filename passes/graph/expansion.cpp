// The passes that always run, since they leave only what kernels can compute.
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

Replacement take_only_operand(Value root) {
  if (Value a;
      match(root, is::identity(a)) || match(root, is::where(1, a)) || match(root, is::where(0, is::any, a)))
    return a;
  return std::nullopt;
}

// An empty tensor has nothing to compute, and a sum of no terms is zero.
Replacement zero_for_empty(Value root) {
  const Form form = root.form();
  if (root.is(OpId::constant, OpId::carry)) return std::nullopt;
  const auto has_no_elements = [&](NodeId id) { return is_empty(root.graph().node(id).type.shape); };
  const bool sums = form == Form::reduction || form == Form::product || form == Form::scatter;
  if (!has_no_elements(root.id()) && !(sums && std::ranges::any_of(root.node().operands, has_no_elements)))
    return std::nullopt;
  return full_like(root, 0);
}

Replacement expand(Value root) {
  return root.op().expand == nullptr ? Replacement() : root.op().expand(root);
}
Replacement expand_unless_differentiable(Value root) {
  return root.op().gradient == nullptr ? expand(root) : std::nullopt;
}

}  // namespace

extern const Pass remove_trivial_nodes{"remove-trivial-nodes",
                                       "Drops identities, branches on constants and empty tensors.",
                                       &sweep<take_only_operand, zero_for_empty>, Pass::required};

extern const Pass expand_for_gradient{
    "expand-for-gradient", "Expands the composites that have no gradient of their own, such as `matmul`.",
    &sweep<expand_unless_differentiable>, Pass::required};

extern const Pass expand_composites{"expand-composites", "Expands the remaining composites.", &sweep<expand>,
                                    Pass::required};

}  // namespace ingot::passes
