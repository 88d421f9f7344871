// Step loops, and where their carries and sequences are.
#include "ir/op.hpp"
#include "passes/lower/lowering.hpp"

namespace ingot::passes {

using ir::Access;
using ir::NodeId;
using ir::Value;

Access Lowering::at_step(Access sequence, Value slice, NodeId loop) {
  std::size_t depth = 0;
  for (NodeId outer = graph_.parent_of(loop); outer != ir::no_node; outer = graph_.parent_of(outer)) ++depth;
  const auto axis = sequence.layout.strides.begin() + ir::step_axis(slice.shape());
  sequence.step_strides.resize(depth + 1);
  sequence.step_strides[depth] = *axis;
  sequence.layout.strides.erase(axis);
  return sequence;
}

// Where each step puts the value that `exit` takes out of its loop.
Destination Lowering::destination_within(Value exit) {
  const Destination whole = destinations_[exit.id()].value_or(Destination{});
  if (exit.is("total")) return {whole.access, true};
  return {at_step(whole.access, exit.operand(1), exit.operand(0).node().loop), whole.adds};
}

void Lowering::pass_into_loop(const ir::Item& item) {
  for (const ir::Carry carry : carries_of(graph_.node(item.node))) keep_history(item, carry);
  for (const NodeId id : item.exits) {
    const Value exit = graph_[id];
    if (exit.is("last")) continue;
    std::optional<Destination>& own = destinations_[id];
    if (!own || own->optional) own = {staggered_buffer(exit)};
    offer(exit.operand(1), destination_within(exit), exit.operand(0).node().loop, phases_.of[id]);
  }
}

// A carry that is stacked lives in its stack, which has one place more than there are steps. Each step reads
// one place and writes the next, so nothing is copied, and the values before and after the steps are stored
// once.
void Lowering::keep_history(const ir::Item& item, ir::Carry carry) {
  const Value loop = graph_[item.node].operand(0);
  const Index steps = ir::step_count(loop.node());
  std::vector<NodeId> stacks = item.exits;
  std::erase_if(stacks, [&](NodeId id) {
    const Value exit = graph_[id];
    return !exit.is("stack") || (exit.operand(1).id() != carry.carry && exit.operand(1).id() != carry.next) ||
           (destinations_[id] && !destinations_[id]->optional);
  });
  if (stacks.empty() || steps < 2) return;

  const Value next = graph_[carry.next];
  const Index axis = ir::step_axis(next.shape());
  ir::Type type = graph_[stacks[0]].type();
  ++type.shape[axis];
  const bool reshaped = std::ranges::any_of(stacks, [&](NodeId id) { return readings_[id].reshaped; });
  const Access history = staggered_buffer(type, name_of(next), {.reshaped = reshaped, .stepped = true});
  const auto from = [&](Index place) {
    Access rest = history;
    rest.layout.offset += place * history.layout.strides[axis];
    return rest;
  };
  const auto only = [&](Index place) {
    Access one = from(place);
    one.layout.strides.erase(one.layout.strides.begin() + axis);
    return one;
  };

  const bool backwards = ir::runs_backwards(loop.node());
  const Access before = from(backwards ? 1 : 0);
  const Access after = from(backwards ? 0 : 1);
  for (const NodeId id : stacks)
    destinations_[id] = {graph_[id].operand(1).id() == carry.carry ? before : after};
  const CarryPlaces& places =
      carries_[carry.carry] = {at_step(before, next, loop.id()), at_step(after, next, loop.id()),
                               only(backwards ? steps : 0), only(backwards ? 0 : steps)};
  offer(next, {places.next}, loop.id(), phases_.of[item.node]);
}

void Lowering::lower_loop(const ir::Item& item) {
  const Value scan = graph_[item.node];
  const Value loop = scan.operand(0);
  ir::Block& around = block_of(graph_[item.exits[0]]);
  for (const auto& [carry, next] : carries_of(scan.node())) {
    if (!carries_.contains(carry)) {
      const Access own = new_buffer(graph_[next]);
      carries_[carry] = {own, own, own, own};
    }
    accesses_[carry] = carries_[carry].present;
    deliver(graph_[carry].operand(1), {carries_[carry].first}, around);
  }
  for (const NodeId id : item.exits) {
    const Value exit = graph_[id];
    const Destination place = destinations_[id].value_or(Destination{});
    accesses_[id] = exit.is("last") ? carries_.at(exit.operand(1).id()).last : place.access;
    if (exit.is("total") && !place.adds) deliver_zeros(exit, place.access, around);
  }

  ir::Statement steps{.kind = ir::Statement::steps,
                      .count = ir::step_count(loop.node()),
                      .backwards = ir::runs_backwards(loop.node())};
  open_loops_.emplace_back(loop.id(), &steps.body);
  lower(item.body);
  for (const NodeId id : item.exits) {
    const Value exit = graph_[id];
    if (!exit.is("last")) deliver(exit.operand(1), destination_within(exit), steps.body);
  }
  pass_on_carries(scan, steps.body);
  open_loops_.pop_back();
  if (!steps.body.empty()) around.push_back(std::move(steps));
}

// All carries change at once, so a next value that is about to be overwritten is first copied out.
void Lowering::pass_on_carries(Value scan, ir::Block& body) {
  const std::vector<ir::Carry> carries = carries_of(scan.node());
  std::vector<Access> sources;
  for (const auto& [carry, next] : carries) {
    Access source = access(graph_[next]);
    const auto overwrites_it = [&](ir::Carry other) {
      const CarryPlaces& places = carries_.at(other.carry);
      return places.next == places.present && places.next.buffer == source.buffer;
    };
    if (source != carries_.at(carry).next && std::ranges::any_of(carries, overwrites_it))
      source = copy_in(graph_[next], body);
    sources.push_back(source);
  }
  for (std::size_t i = 0; i < carries.size(); ++i)
    emit(copy_kernel(graph_[carries[i].next], sources[i], {carries_.at(carries[i].carry).next}), body);
}

}  // namespace ingot::passes
