#include "passes/fuse/fusion.hpp"

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"
#include "passes/fuse/lone_outputs.hpp"

namespace ingot::passes {

using kernels::accumulates;
using kernels::without_aliases;

bool is_pointwise(Value x) { return x.form() == Form::elementwise || x.form() == Form::gather; }

namespace {

// Limits on the nodes that fuse, which keep kernels readable and quick to compile.
constexpr int most_in_cone = 96;
constexpr std::size_t most_in_group = 192;
constexpr int most_recomputed = 12;
// In a row longer than this, a kernel keeps no values from one sweep to the next, and would compute them
// again in each.
constexpr Index longest_kept_row = 4096;

bool reduces_long_rows(Value x) {
  return x.form() == Form::reduction &&
         count(permuted(x.operand(0).shape(), x.axes())).max() > longest_kept_row;
}

// The axes in which `narrow` has size 1 and `wide` does not. They are numbered without `wide`'s axes of size
// 1.
Axes spread_axes(const Shape& wide, const Shape& narrow) {
  Axes axes;
  for (Index axis = 0, counted = 0; axis < std::ssize(wide); ++axis) {
    if (wide[axis] == 1) continue;
    if (narrow[axis] == 1) axes.push_back(counted);
    ++counted;
  }
  return axes;
}

// Whether the reader takes this operand from registers, if they share a kernel.
bool reads_directly(Value reader, Index operand) {
  const Form form = reader.form();
  if (form == Form::scatter) return operand == (reader.arity() == 1 ? 0 : 1);
  return form == Form::elementwise || form == Form::reduction;
}

class Fuser {
 public:
  Fuser(const Kernels& kernels, bool enabled, const std::set<NodeId>& apart_from_outputs)
      : graph_(*kernels.graph), kernels_(kernels), enabled_(enabled), facts_(graph_.size()) {
    for (const NodeId id : apart_from_outputs) facts_[id].root = facts_[id].shuns_outputs = true;
    fusion_.group_of.assign(graph_.size(), no_group);
    fusion_.stored.assign(graph_.size(), false);
  }

  Fusion run(const Schedule& items) {
    find_roots();
    for (const Item& item : items) for_each_node(item, [&](NodeId id) { visit(graph_[id]); });
    for (const Result& result : graph_.results) store(graph_[result.node]);
    return std::move(fusion_);
  }

 private:
  struct Facts {
    NodeId base = no_node;         // the node under all views
    bool root = false;             // it gets a kernel at its own place in the schedule
    bool recomputed = false;       // it is cheap, and reads at most one tensor of its own size
    NodeId source = no_node;       // the one tensor that a recomputed node reads
    int size = 0;                  // the nodes in the waiting expression that ends in it
    int read_by = no_group;        // the last kernel that loads all of it
    bool is_swept = false;         // a reduction along long rows reads it
    bool follows_product = false;  // it comes from a product by elementwise work alone
    bool is_output = false;        // the caller may leave it out
    bool shuns_outputs = false;    // its kernel takes in no output
    int ready = -1;                // the time from which it is in memory
  };

  // A root, and the waiting nodes behind it.
  struct Cone {
    std::set<NodeId> members;
    std::vector<Value> direct;  // leaves that may come from registers
    std::vector<Value> in_memory;
  };

  void find_roots() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Value x = graph_[id];
      const bool is_view = x.form() == Form::view;
      facts_[id].base = is_view ? facts_[x.operand(0).id()].base : id;
      const bool is_alias = is_view && !x.is(OpId::keep) && without_aliases(x) != x;
      for (Index i = 0; i < x.arity(); ++i) {
        const Value operand = x.operand(i);
        const bool crosses = operand.node().loop != x.node().loop ||
                             (kernels_.starts_with_prepare() &&
                              kernels_.function_of[operand.id()] != kernels_.function_of[id]);
        if (!enabled_ || crosses || !(is_alias || reads_directly(x, i)))
          facts_[facts_[operand.id()].base].root = true;
        Facts& read = facts_[facts_[operand.id()].base];
        if (reduces_long_rows(x) && std::exchange(read.is_swept, true)) read.root = true;
      }
    }
    for (const Result& result : graph_.results) {
      Facts& facts = facts_[facts_[result.node].base];
      facts.root = true;
      facts.is_output = facts.is_output || kernels_.functions[result.function].may_omit(result.role);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (is_pointwise(graph_[id])) measure(graph_[id]);
    }
  }

  // Sizes the waiting expression that ends in x, and decides whether x is a root or is recomputed.
  void measure(Value x) {
    Facts& facts = facts_[x.id()];
    std::set<NodeId> seen;
    std::set<NodeId> sources;
    int recomputed_size = facts.size = 1;
    for (const Value written : x.is(OpId::gather) ? Values{} : x.operands()) {
      const Value operand = without_aliases(written);
      const Facts& inner = facts_[operand.id()];
      if (!seen.insert(operand.id()).second || splat_of(operand) || operand.is(OpId::broadcast)) continue;
      if (!inner.root) facts.size += inner.size;
      if (operand.form() == Form::product || (inner.follows_product && !inner.root))
        facts.follows_product = true;
      if (inner.recomputed) recomputed_size += inner.size;
      if (!inner.recomputed || inner.source != no_node)
        sources.insert(inner.recomputed ? inner.source : operand.id());
    }
    // If a product's result is to wait in memory for a later kernel, it had better wait as bytes.
    const bool quantises =
        x.is(OpId::cast, OpId::quantise) && is_byte(x.dtype()) && is_real(x.operand(0).dtype());
    facts.root = facts.root || facts.size > most_in_cone || (quantises && facts.follows_product);
    // `backward` is given no state, so to gather again there it would need a copy of all of that.
    const bool picks_from_state = x.is(OpId::gather) && !kernels_.starts_with_prepare() &&
                                  graph_[facts_[x.operand(1).id()].base].is_argument(Role::state);
    facts.recomputed = !facts.root && !picks_from_state && !x.op().costly && sources.size() <= 1 &&
                       recomputed_size <= most_recomputed;
    if (facts.recomputed && !sources.empty()) facts.source = *sources.begin();
  }

  void store(Value x) { fusion_.stored[facts_[x.id()].base] = true; }
  [[nodiscard]] int ready(Value x) const { return facts_[facts_[x.id()].base].ready; }

  void visit(Value x) {
    const Form form = x.form();
    if (form == Form::view || form == Form::source || (is_pointwise(x) && !facts_[x.id()].root)) return;
    Cone cone;
    if (is_pointwise(x)) {
      grow(cone, x);
    } else {
      add_operands(cone, x);
    }
    if (is_pointwise(x) || form == Form::reduction || form == Form::scatter || form == Form::product) {
      cone.members.insert(x.id());
      place(cone, x);
      return;
    }
    for (const Value leaf : cone.in_memory) store(leaf);
    if (form != Form::loop_part) facts_[x.id()].ready = ++clock_;
  }

  void add_operands(Cone& cone, Value x) {
    for (Index i = 0; i < x.arity(); ++i) {
      const Value operand = without_aliases(x.operand(i));
      if (!reads_directly(x, i)) {
        cone.in_memory.push_back(operand);
      } else if (is_pointwise(operand) && fusion_.group_of[operand.id()] == no_group) {
        grow(cone, operand);
      } else {
        cone.direct.push_back(operand);
      }
    }
  }

  void grow(Cone& cone, Value x) {
    if (cone.members.insert(x.id()).second) add_operands(cone, x);
  }

  // Whether the group has the leaf in registers: one of its values, or a reduction broadcast along its row.
  [[nodiscard]] bool is_within(Value leaf, int group) const {
    if (!leaf.is(OpId::broadcast)) return fusion_.group_of[leaf.id()] == group;
    const Group& kernel = fusion_.groups[group];
    return fusion_.group_of[without_aliases(leaf.operand(0)).id()] == group &&
           without_units(leaf.shape()) == kernel.shape &&
           spread_axes(leaf.shape(), leaf.operand(0).shape()) == kernel.reduced;
  }

  // Whether the cone of `root` could run as a part of the group.
  [[nodiscard]] bool can_join(const Cone& cone, Value root, int group) const {
    if (group == no_group) return false;
    const Group& host = fusion_.groups[group];
    const auto is_earlier = [&](Value leaf) { return ready(leaf) < start_times_[group]; };
    return !host.closed && host.nodes.size() + cone.members.size() <= most_in_group &&
           graph_.node(host.starter).loop == root.node().loop &&
           kernels_.function_of[host.starter] == kernels_.function_of[root.id()] &&
           std::ranges::all_of(cone.in_memory, is_earlier) &&
           std::ranges::all_of(cone.direct,
                               [&](Value leaf) { return is_earlier(leaf) || is_within(leaf, group); });
  }

  // Outputs stay apart, as the caller may want only some. A kernel with two would have to write both to the
  // workspace, and then copy those that are wanted.
  [[nodiscard]] bool has_output(int group) const {
    return std::ranges::any_of(fusion_.groups[group].nodes, [&](NodeId id) { return facts_[id].is_output; });
  }

  [[nodiscard]] bool takes_output(int group) const {
    const auto shuns = [&](NodeId id) { return facts_[id].shuns_outputs; };
    return !has_output(group) && std::ranges::none_of(fusion_.groups[group].nodes, shuns);
  }

  // The kernel that computes the cone's latest leaf, if the cone can join it.
  [[nodiscard]] int producer_of(const Cone& cone, Value root, const Group& own) const {
    const Value latest = *std::ranges::max_element(cone.direct, {}, [&](Value x) { return ready(x); });
    const int group = fusion_.group_of[facts_[latest.id()].base];
    if (!can_join(cone, root, group) || (facts_[root.id()].is_output && !takes_output(group)))
      return no_group;
    if (own.reduced.empty()) return group;
    // A reduction down the columns would make a plain map walk against its memory.
    const Group& host = fusion_.groups[group];
    const bool along_rows = own.reduced.back() == std::ssize(own.shape) - 1;
    const bool fits =
        host.reduced.empty() ? along_rows && host.anchor == no_node : host.reduced == own.reduced;
    return fits && host.shape == own.shape ? group : no_group;
  }

  // A map of the same kind that reads the same tensor, if the cone can join it.
  [[nodiscard]] int sibling_of(const Cone& cone, Value root, const Group& own) const {
    int group = no_group;
    for (const Value leaf : cone.direct) group = std::max(group, facts_[facts_[leaf.id()].base].read_by);
    if (facts_[root.id()].is_output || !can_join(cone, root, group)) return no_group;
    const Group& host = fusion_.groups[group];
    const bool fits = host.shape == own.shape && host.reduced == own.reduced && host.anchor == no_node;
    return fits && !has_output(group) ? group : no_group;
  }

  [[nodiscard]] int host_of(const Cone& cone, Value root, const Group& own) const {
    if (!enabled_ || cone.direct.empty() || own.anchor != no_node || own.closed) return no_group;
    const int producer = producer_of(cone, root, own);
    return producer != no_group ? producer : sibling_of(cone, root, own);
  }

  static Group group_for(Value root) {
    Group group{.starter = root.id(), .shape = without_units(root.shape()), .closed = accumulates(root)};
    const Form form = root.form();
    if (form == Form::product || form == Form::scatter) group.anchor = root.id();
    if (form == Form::scatter || root.is(OpId::attention, OpId::attention_gradient)) group.closed = true;
    if (form == Form::reduction || form == Form::scatter)
      group.shape = without_units(root.operand(0).shape());
    if (form == Form::reduction) {
      group.reduced = spread_axes(root.operand(0).shape(), root.shape());
      group.closed = root.operand(0).is_batched() && contains(root.axes(), 0);
    }
    // A sparse kernel has one axis of rows, which an epilogue's operands might not merge into.
    if (root.is(OpId::sparse_product) && root.rank() > 2) group.closed = true;
    return group;
  }

  void place(const Cone& cone, Value root) {
    const Group own = group_for(root);
    int group = host_of(cone, root, own);
    if (group == no_group) {
      group = static_cast<int>(fusion_.groups.size());
      fusion_.groups.push_back(own);
      start_times_.push_back(++clock_);
    } else {
      ++fusion_.joins;
    }
    Group& kernel = fusion_.groups[group];
    if (!own.reduced.empty()) kernel.reduced = own.reduced;
    for (const NodeId id : cone.members) {
      if (facts_[id].recomputed) continue;
      kernel.nodes.push_back(id);
      fusion_.group_of[id] = group;
      facts_[id].ready = start_times_[group];
    }
    for (const Value leaf : cone.in_memory) store(leaf);
    for (const Value leaf : cone.direct) {
      if (is_within(leaf, group)) continue;
      store(leaf);
      if (!leaf.is(OpId::broadcast) && !splat_of(leaf)) facts_[facts_[leaf.id()].base].read_by = group;
    }
  }

  Graph& graph_;
  const Kernels& kernels_;
  bool enabled_;
  std::vector<Facts> facts_;
  std::vector<int> start_times_;
  int clock_ = 0;
  Fusion fusion_;
};

}  // namespace

Fusion fuse(const Kernels& kernels, const Schedule& items, bool enabled) {
  Fusion fusion = Fuser(kernels, enabled, {}).run(items);
  // What a kernel stores is known only when all its readers have their places, so this takes a second try.
  const std::set<NodeId> sources = sources_of_lone_outputs(kernels, fusion);
  if (!sources.empty()) fusion = Fuser(kernels, enabled, sources).run(items);
  return fusion;
}

}  // namespace ingot::passes
