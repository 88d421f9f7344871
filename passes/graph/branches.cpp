// A branch of an `if` reads its arguments as steps of its loop, which keeps all work on them inside it. In
// inference, parameters are read directly instead, so that `prepare` can do that work. This is safe because
// no gradient can carry a NaN out of a branch that is not taken, and the branch's checks stay within it.
#include "ir/graph/loop.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

bool is_branch(Value loop) { return is_limited(loop.node()) && step_count(loop.node()) == 1; }

Replacement read_parameter_directly(Value root) {
  if (!root.is(OpId::step) || !is_branch(root.operand(0)) ||
      !without_views(root.operand(1)).is_argument(Role::param))
    return std::nullopt;
  return reshape(root.operand(1), root.shape());
}

int free_parameters(Graph& graph) { return has_loss(graph) ? 0 : sweep<read_parameter_directly>(graph); }

}  // namespace

extern const Pass prepare_branches{
    "prepare-branches",
    "In inference, lets `prepare` do what the branches of an `if` compute from parameters alone.",
    free_parameters};

}  // namespace ingot::passes
