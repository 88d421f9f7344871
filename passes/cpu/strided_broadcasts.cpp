#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// The likely stride of x's last axis that has more than one element.
Index innermost_stride(Value x) {
  Strides strides = likely_layout(x).strides;
  std::erase(strides, 0);
  return strides.empty() ? 0 : strides.back().at({});
}

// A vector from strided memory is loaded lane by lane, which is better done once than for each repeat.
Replacement copy_before_broadcast(Value root, const Readers& /*readers*/, const Target& target) {
  if (!root.is(OpId::broadcast) || splat_of(root)) return std::nullopt;
  const Value x = root.operand(0);
  const Index last = innermost_axis(root.shape());
  const bool repeats = (root.is_batched() && !x.is_batched()) ||
                       count(root.shape()).at(1) >= target.repeats_to_copy * count(x.shape()).at(1);
  if (!repeats || x.size(last) == 1 || innermost_stride(x) <= 1) return std::nullopt;
  return broadcast(identity(x), root.shape());
}

// A product of narrow integers loads several channels of a pixel at once.
Replacement copy_before_window(Value root) {
  if (!root.is(OpId::window) || !is_integer(root.dtype()) || element_bytes(root.dtype()) >= 4 ||
      root.size(-1) == 1 || innermost_stride(root.operand(0)) <= 1)
    return std::nullopt;
  return with_operands(root, {identity(root.operand(0))}, root.shape());
}

Replacement copy_depthwise_filters(Value root) {
  if (!root.is(OpId::depthwise) || innermost_stride(root.operand(1)) <= 1) return std::nullopt;
  return with_operands(root, {root.operand(0), identity(root.operand(1))}, root.shape());
}

int copy_strided(Graph& graph, const Target& target) {
  return sweep_for_target<copy_before_broadcast>(graph, target) +
         sweep<copy_before_window, copy_depthwise_filters>(graph);
}

}  // namespace

extern const Pass copy_strided_broadcasts{
    "copy-strided-broadcasts", "A strided operand that is read many times is made contiguous first.",
    copy_strided};

}  // namespace ingot::passes
