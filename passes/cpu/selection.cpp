// The walk over the steps, with the steps that are no kernels: views, concats and loops.
#include "passes/cpu/selection.hpp"

#include "ir/program/footprint.hpp"

namespace ingot::passes {
namespace {

void select_all(const std::vector<kernels::Step>& steps, Selection& s);

// Locating a view as soon as its operand has a place keeps the recursion short in a long chain of them.
void select(const kernels::View& view, Selection& s) {
  if (s.placement.is_placed(view.result.operand(0))) s.placement.access(view.result);
}

void select(const kernels::Concat& concat, Selection& s) {
  const Value x = concat.result;
  s.placement.put(x, s.destinations.of(x).value_or(Destination{}).access);
  for (Index piece = 0; const Destination& place : s.destinations.of_pieces(x))
    s.placement.deliver(x.operand(piece++), place, s.draft.block_of(x));
}

// One carry's next value may lie in another's place, so it is copied out before any carry is overwritten.
void pass_on_carries(Value scan, Selection& s, Block& body) {
  const std::vector<Carry> carries = carries_of(scan.node());
  std::vector<Access> sources;
  for (const Carry carry : carries) {
    const Value next = scan.graph()[carry.next];
    Access& source = sources.emplace_back(s.placement.access(next));
    const auto overwrites_it = [&](Carry other) {
      const CarryPlaces& places = s.destinations.of(other);
      return places.next == places.present && places.next.buffer == source.buffer;
    };
    if (source != s.destinations.of(carry).next && std::ranges::any_of(carries, overwrites_it))
      source = s.placement.copy_in(next, body);
  }
  for (std::size_t i = 0; i < carries.size(); ++i)
    s.placement.copy(scan.graph().node(carries[i].next), sources[i], {s.destinations.of(carries[i]).next},
                     body);
}

void select(const kernels::Loop& loop, Selection& s) {
  Graph& graph = loop.scan.graph();
  Block& around = s.draft.block_of(loop.exits[0]);
  const Value opening = loop.scan.operand(0);
  std::map<NodeId, Access> lasts;
  for (const Carry carry : carries_of(loop.scan.node())) {
    const CarryPlaces& places = s.destinations.of(carry);
    s.placement.put(graph[carry.carry], places.present);
    s.placement.deliver(graph[carry.carry].operand(1), {places.first}, around);
    lasts[carry.carry] = places.last;
  }
  for (const Value exit : loop.exits) {
    const Destination place = s.destinations.of(exit).value_or(Destination{});
    s.placement.put(exit, exit.is(OpId::last) ? lasts.at(exit.operand(1).id()) : place.access);
    const bool has_gaps =
        exit.is(OpId::stack) && is_limited(opening.node()) && !s.destinations.is_only_stepped(exit);
    if ((exit.is(OpId::total) || has_gaps) && !place.adds)
      s.placement.fill(exit.node(), {}, {place.access}, around);
  }

  Statement steps{StepLoop{step_count(opening.node()), runs_backwards(opening.node())}};
  s.draft.open_loops[opening.id()] = &steps.body;
  select_all(loop.steps, s);
  for (const Value exit : loop.exits) {
    if (!exit.is(OpId::last)) s.placement.deliver(exit.operand(1), s.destinations.within(exit), steps.body);
  }
  pass_on_carries(loop.scan, s, steps.body);
  s.draft.open_loops.erase(opening.id());
  if (steps.body.empty()) return;
  if (is_limited(opening.node())) {
    const Port limit{s.placement.access(loop.scan.operand(1)), Port::pointer};
    const Kernel test{cpu::StepLimit{{DType::i32}, 0}, {limit}, {.origins = {opening.node().origin}}, true};
    steps.body.insert(steps.body.begin(), {test});
  }
  around.push_back(std::move(steps));
}

void select_all(const std::vector<kernels::Step>& steps, Selection& s) {
  for (const kernels::Step& step : steps) std::visit([&](const auto& kind) { select(kind, s); }, step.kind);
}

void deliver_result(const Result& result, Selection& s) {
  Function& function = s.draft.function();
  const Value x = (*s.draft.kernels.graph)[result.node];
  const Destination place = s.destinations.of(result);
  if (!s.draft.kernels.is_committed(result)) return s.placement.deliver(x, place, function.body);
  // An update may read another's old state, or an input that an output replaces, so copy those first.
  Access source = s.placement.access(x);
  const Role role = s.draft.buffer_of(source).role;
  if (source != place.access &&
      (role == Role::state || (role == Role::input && !s.draft.kernels.late_outputs.empty())))
    source = s.placement.copy_in(x, function.body);
  s.placement.copy(x.node(), source, place, function.commit);
}

// The later functions are not given the caller's buffers of this role, so the first function copies those
// that they read.
void read_from_copies(Role role, Selection& s) {
  Program& program = s.draft.program;
  std::map<BufferId, BufferId> copies;
  const auto redirect = [&](Kernel& kernel) {
    for (Port& port : kernel.ports) {
      if (program.buffer_of(port).role != role) continue;
      const auto [copy, is_new] = copies.emplace(port.access.buffer, no_buffer);
      if (is_new) {
        const Buffer original = program.buffer_of(port);
        const Access to = s.draft.new_buffer(original.type, original.name);
        copy->second = to.buffer;
        s.placement.copy({.type = original.type, .origin = std::make_shared<Origin>(Origin{original.name})},
                         {port.access.buffer, to.layout}, {to}, program.functions[0].body);
      }
      port.access.buffer = copy->second;
    }
  };
  for (Function& later : std::span(program.functions).subspan(1)) for_each_kernel_of(later, redirect);
}

// `prepare` has no workspace. What the later functions read of its buffers is the snapshot.
void move_to_snapshot(Program& program) {
  for (const BufferId id : Footprint(program.functions[0].body).all()) {
    if (is_arena(program.buffers[id].home)) program.buffers[id].home = Home::temporary;
  }
  const auto keep = [&](const Kernel& kernel) {
    for (const Port& port : kernel.ports) {
      Home& home = program.buffers[port.access.buffer].home;
      if (home == Home::temporary) home = Home::snapshot;
    }
  };
  for (const Function& later : std::span(program.functions).subspan(1)) for_each_kernel_of(later, keep);
}

Program select_program(const Kernels& kernels, const Target& target) {
  Selection s{{kernels, target}};
  for (int& function = s.draft.present_function; function < std::ssize(kernels.functions); ++function) {
    select_all(kernels.steps[function], s);
    s.packer.unpack_gradients();
    for (const Result& result : kernels.graph->results) {
      if (result.function == function) deliver_result(result, s);
    }
  }
  // `infer` is given no parameters, and `backward` no state.
  read_from_copies(kernels.starts_with_prepare() ? Role::param : Role::state, s);
  if (kernels.starts_with_prepare()) move_to_snapshot(s.draft.program);
  return std::move(s.draft.program);
}

}  // namespace

extern const Pass select_kernels{
    "select-kernels",
    "Gives each kernel its loop in the runtime, its axis for vectors, any packing, and its buffers.",
    select_program, Pass::required};

}  // namespace ingot::passes
