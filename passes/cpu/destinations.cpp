#include "passes/cpu/destinations.hpp"

#include "ir/graph/match.hpp"
#include "ir/ops/op.hpp"

namespace ingot::passes {

using kernels::without_aliases;

Access at_step(Access sequence, Value slice, NodeId loop) {
  const Graph& graph = slice.graph();
  std::size_t depth = 0;
  for (NodeId outer = graph.parent_of(loop); outer != no_node; outer = graph.parent_of(outer)) ++depth;
  const auto axis = sequence.layout.strides.begin() + step_axis(slice.shape());
  sequence.step_strides.resize(depth + 1);
  sequence.step_strides[depth] = *axis;
  sequence.layout.strides.erase(axis);
  return sequence;
}

Destinations::Destinations(Draft& draft)
    : draft_(draft), graph_(*draft.kernels.graph), readings_(graph_.size()), wanted_(graph_.size()) {
  for (NodeId id = graph_.size() - 1; id >= 0; --id) {
    const Value x = graph_[id];
    for (const NodeId operand : x.node().operands) ++readings_[operand].count;
    if (x.is(OpId::step)) readings_[x.operand(1).id()].stepped = true;
    if (x.is(OpId::step)) ++readings_[x.operand(1).id()].steps;
    if (x.is(OpId::stack)) readings_[id].stepped = true;
    if (x.is(OpId::attention_gradient)) readings_[x.operand(x.arity() - 2).id()].by_attention_gradient = true;
    if (x.form() != Form::view) continue;
    Reading& base = readings_[x.operand(0).id()];
    base.reshaped =
        base.reshaped || readings_[id].reshaped || (x.is(OpId::reshape) && without_aliases(x) == x);
    base.stepped = base.stepped || readings_[id].stepped;
  }
  for (const Result& result : graph_.results) ++readings_[result.node].count;

  // The next state is not written to its place until the call is known to succeed, unless it only grows.
  for (const Result& result : graph_.results) {
    if (only_grows(result)) offer(graph_[result.node], of(result), no_node, result.function);
  }
  for (const Result& result : graph_.results) {
    if (!draft.kernels.is_committed(result)) offer(graph_[result.node], of(result), no_node, result.function);
  }
  std::for_each(draft.kernels.steps.rbegin(), draft.kernels.steps.rend(),
                [&](const auto& steps) { pass_back(steps); });
}

const std::optional<Destination>& Destinations::with_fixed_strides(Value x) {
  if (of(x) && !is_fixed(of(x)->access.layout.strides)) wanted_[x.id()].reset();
  return of(x);
}

Destination Destinations::of(const Result& result) {
  const Role role = result.role == Role::loss     ? Role::output
                    : result.role == Role::update ? Role::state
                                                  : result.role;
  const Type& type =
      role == Role::state ? draft_.kernels.state_types.at(result.name) : graph_[result.node].type();
  const Access access = draft_.caller_buffer(role, result.name, type, result.function);
  return {access, role == Role::param_grad, draft_.buffer_of(access).optional};
}

// What is appended to state lies beyond its size, where it does no harm if the call fails.
bool Destinations::only_grows(const Result& result) const {
  Value old;
  return result.role == Role::update && match(graph_[result.node], is::concat(old)) &&
         old.is_argument(Role::state) && old.as<attr::Argument>().name == result.name;
}

Destination Destinations::within(Value exit) const {
  const Destination whole = of(exit).value_or(Destination{});
  if (exit.is(OpId::total)) return {whole.access, true};
  return {at_step(whole.access, exit.operand(1), exit.operand(0).node().loop), whole.adds};
}

std::vector<Destination> Destinations::of_pieces(Value concat) const {
  Destination place = of(concat).value_or(Destination{});
  const Index axis = concat.axis();
  const Dim stride = place.access.layout.strides[axis];
  std::vector<Destination> places;
  for (const Value piece : concat.operands()) {
    place.access.layout.strides[axis] = piece.size(axis) == 1 ? 0 : stride;
    places.push_back(place);
    place.access.layout.offset += piece.size(axis) * stride;
  }
  return places;
}

const CarryPlaces& Destinations::of(Carry carry) {
  if (const auto found = carries_.find(carry.carry); found != carries_.end()) return found->second;
  const Access own = draft_.new_buffer(graph_[carry.next]);
  return carries_[carry.carry] = {own, own, own, own};
}

// Makes a buffer whose rows are padded by a cache line where they would compete for the same sets of the
// cache. In a loop, the rows that one step touches lie a whole sequence apart, so there the sequences are
// padded.
Access Destinations::staggered_buffer(Type type, const std::string& name, Reading reading) {
  const Index element = element_bytes(type.dtype);
  const Index line = draft_.target.line_bytes / element;
  const auto aliases = [&](const Dim& elements) {
    return elements != 0 && elements.common_factor() * element % draft_.target.aliasing_bytes == 0;
  };
  if (reading.stepped && is_batched(type.shape) && aliases(row_size(type.shape))) {
    Access access = draft_.new_buffer({type.dtype, {type.shape[0], row_size(type.shape) + line}}, name);
    access.layout = Layout::dense(type.shape);
    access.layout.strides[0] += line;
    return access;
  }
  const Index last = innermost_axis(type.shape);
  if (!reading.reshaped && without_units(type.shape).size() > 1 && aliases(type.shape[last]))
    type.shape[last] = type.shape[last] + line;
  return draft_.new_buffer(type, name);
}

// Gives x the destination unless it has one. Only a kernel in the same loop and function can write there.
void Destinations::offer(Value x, const Destination& destination, NodeId loop, int function) {
  if (of(x) || x.node().loop != loop || draft_.function_of(x) != function) return;
  if (!destination.is_exclusive() || has_one_reader(x)) wanted_[x.id()] = destination;
}

void Destinations::pass_back(const std::vector<kernels::Step>& steps) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (const auto* loop = std::get_if<kernels::Loop>(&step->kind)) {
      pass_into(*loop);
      pass_back(loop->steps);
    } else {
      pass_through(step->node);
    }
  }
}

void Destinations::pass_through(Value x) {
  std::optional<Destination>& own = wanted_[x.id()];
  // Strides can seldom merge axes that were transposed, so the producer had better write in the new order.
  const bool may_need_copy = match(x, is::reshape(is::transpose())) && without_aliases(x) == x;
  if (!own && (x.is(OpId::concat) || may_need_copy))
    own = {may_need_copy ? draft_.new_buffer(x) : buffer_for(x)};
  if (!own) return;

  const auto pass_to = [&](Index operand, const Destination& place) {
    offer(x.operand(operand), place, x.node().loop, draft_.function_of(x));
  };
  Destination inner = *own;
  Layout& layout = inner.access.layout;
  if (x.is(OpId::concat) && x.as<attr::Concat>().placed) {
    for (Index piece = 0; const Destination& place : of_pieces(x)) pass_to(piece++, place);
  } else if (x.is(OpId::transpose)) {
    layout.strides = permuted(layout.strides, inverse(x.as<attr::Transpose>().order));
    pass_to(0, inner);
  } else if (x.is(OpId::reshape, OpId::keep)) {
    const auto reshaped = layout.reshaped(x.shape(), x.operand(0).shape());
    if (!reshaped) return;
    layout = *reshaped;
    pass_to(0, inner);
  }
}

void Destinations::pass_into(const kernels::Loop& loop) {
  for (const Carry carry : carries_of(loop.scan.node())) keep_history(loop, carry);
  for (const Value exit : loop.exits) {
    if (exit.is(OpId::last)) continue;
    std::optional<Destination>& own = wanted_[exit.id()];
    if (!own || own->optional) own = {buffer_for(exit)};
    offer(exit.operand(1), within(exit), loop.scan.node().loop, draft_.function_of(exit));
  }
}

// A carry that is stacked lives in its stack, which has one place more than there are steps. Each step reads
// one place and writes the next, so nothing is copied, and the values before and after the steps are stored
// once.
void Destinations::keep_history(const kernels::Loop& loop, Carry carry) {
  const NodeId id = loop.scan.node().loop;
  const auto [steps, backwards, limited] = graph_[id].as<attr::Loop>();
  Values stacks = loop.exits;
  std::erase_if(stacks, [&](Value exit) {
    return !exit.is(OpId::stack) ||
           (exit.operand(1).id() != carry.carry && exit.operand(1).id() != carry.next) ||
           (of(exit) && !of(exit)->optional);
  });
  if (stacks.empty() || steps == 1 || limited) return;

  const Value next = graph_[carry.next];
  const Index axis = step_axis(next.shape());
  Type type = stacks[0].type();
  type.shape[axis] = steps + 1;
  const bool reshaped =
      std::ranges::any_of(stacks, [&](Value stack) { return readings_[stack.id()].reshaped; });
  const Access history = staggered_buffer(type, name_of(next), {.reshaped = reshaped, .stepped = true});
  const auto from = [&](const Dim& place) {
    Access rest = history;
    rest.layout.offset += place * history.layout.strides[axis];
    return rest;
  };
  const auto only = [&](const Dim& place) {
    Access one = from(place);
    one.layout.strides.erase(one.layout.strides.begin() + axis);
    return one;
  };

  const Access before = from(backwards ? 1 : 0);
  const Access after = from(backwards ? 0 : 1);
  for (const Value stack : stacks)
    wanted_[stack.id()] = {stack.operand(1).id() == carry.carry ? before : after};
  carries_[carry.carry] = {at_step(before, next, id), at_step(after, next, id), only(backwards ? steps : 0),
                           only(backwards ? 0 : steps)};
  offer(next, {carries_[carry.carry].next}, id, draft_.function_of(loop.scan));
}

}  // namespace ingot::passes
