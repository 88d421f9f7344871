#include "compiler/custom/shield.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"

namespace ingot::custom {
namespace {

using ir::NodeId;
using ir::OpId;
using ir::Value;

// A set of elements: those of `outer` for which `condition` is `holds`.
struct Region {
  const Region* outer = nullptr;  // none for the set of all elements
  int depth = 0;
  Value condition{};
  bool holds = true;
  Value mask{};  // true for its elements
};

// Makes each region once, so that equal ones can be told by their address.
class Regions {
 public:
  [[nodiscard]] const Region* all() const { return &all_; }

  const Region* within(const Region* outer, Value condition, bool holds) {
    const auto [found, is_new] = regions_.try_emplace({outer, condition.id(), holds});
    if (is_new) {
      const Value own = holds ? condition : ~condition;
      found->second = {outer, outer->depth + 1, condition, holds, outer == all() ? own : outer->mask & own};
    }
    return &found->second;
  }

  const Region* united(const Region* a, const Region* b) {
    const Region* common = a;
    for (const Region* other = b; common != other;) {
      const Region*& deeper = common->depth > other->depth ? common : other;
      deeper = deeper->outer;
    }
    const bool are_both_arms = a->outer == common && b->outer == common && a->condition == b->condition;
    if (common == a || common == b || are_both_arms) return common;
    return within(common, a->mask | b->mask, true);
  }

 private:
  Region all_;
  std::map<std::tuple<const Region*, NodeId, bool>, Region> regions_;
};

class Shielder {
 public:
  Shielder(Value result, NodeId first, ConstantFolder& folder)
      : graph_(result.graph()), first_(first), folder_(folder) {
    uses_[result.id()] = {regions_.all()};
    for (NodeId id = result.id(); id >= first; --id) {
      if (uses_.contains(id)) add_uses_of_operands(graph_[id]);
    }
  }

  Value rebuild() {
    Value last;
    for (auto& [id, use] : uses_) last = use.rebuilt = with_shields(graph_[id]);
    return last;
  }

 private:
  struct Use {
    const Region* region = nullptr;  // the elements whose value the result may depend on
    bool is_tainted = false;         // outside the region, its gradient may be NaN instead of 0
    Value rebuilt{};
  };

  [[nodiscard]] bool passes_gradient(Value reader, Index i) const {
    const bool has_rule = reader.op().gradient != nullptr || reader.op().expand != nullptr;
    return has_rule && folder_.has_gradient(reader.operand(i));
  }

  const Region* region_of_operand(Value reader, Index i) {
    const Region* region = uses_.at(reader.id()).region;
    return reader.is(OpId::where) ? regions_.within(region, reader.operand(0), i == 1) : region;
  }

  // Whether the gradients that `reader` gives its operands may be NaN outside its region.
  [[nodiscard]] bool taints(Value reader) const {
    const Use& use = uses_.at(reader.id());
    const bool has_finite_slopes = reader.is(OpId::where, OpId::add, OpId::sub, OpId::neg, OpId::cast);
    return use.region != regions_.all() && (use.is_tainted || !has_finite_slopes);
  }

  // NaN may go on to an operand with the same region, as it is stopped further back.
  bool needs_shield(Value reader, Index i) {
    const auto operand = uses_.find(reader.operand(i).id());
    return taints(reader) &&
           (operand == uses_.end() || operand->second.region != region_of_operand(reader, i));
  }

  void add_uses_of_operands(Value reader) {
    for (Index i = 0; i < reader.arity(); ++i) {
      if (!passes_gradient(reader, i) || reader.operand(i).id() < first_) continue;
      const Region* region = region_of_operand(reader, i);
      Use& use = uses_[reader.operand(i).id()];
      use.region = use.region == nullptr ? region : regions_.united(use.region, region);
      use.is_tainted |= taints(reader);
    }
  }

  // The masks go on reading the nodes as they were, since a branch may test the very value that it drops.
  Value with_shields(Value reader) {
    ir::Values operands = reader.operands();
    for (Index i = 0; i < reader.arity(); ++i) {
      if (!passes_gradient(reader, i)) continue;
      Value& x = operands[i];
      if (x.id() >= first_) x = uses_.at(x.id()).rebuilt;
      if (needs_shield(reader, i)) x = shielded(x, uses_.at(reader.id()).region);
    }
    return operands == reader.operands() ? reader : graph_.copy(reader.node(), operands);
  }

  Value shielded(Value x, const Region* region) {
    Value& shield = shields_[{x.id(), region}];
    if (!shield) shield = ir::elementwise(OpId::pass_through, {where(region->mask, x, 0), x});
    return shield;
  }

  ir::Graph& graph_;
  NodeId first_;
  ConstantFolder& folder_;
  Regions regions_;
  std::map<NodeId, Use> uses_;  // of the nodes that the result's gradient reaches
  std::map<std::pair<NodeId, const Region*>, Value> shields_;
};

}  // namespace

Value shield_gradients(Value result, NodeId first, ConstantFolder& folder) {
  if (result.id() < first || !folder.has_gradient(result)) return result;
  return Shielder(result, first, folder).rebuild();
}

}  // namespace ingot::custom
