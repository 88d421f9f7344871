#include "passes/lower/lowering.hpp"

#include "ir/build.hpp"
#include "ir/loop.hpp"
#include "ir/op.hpp"

namespace ingot::passes {

using ir::Access;
using ir::NodeId;
using ir::Role;
using ir::Value;

Lowering::Lowering(ir::Graph& graph, const Phases& phases, const Fusion& fusion, Index max_batch)
    : graph_(graph),
      phases_(phases),
      fusion_(fusion),
      max_batch_(max_batch),
      uses_(graph.size()),
      readings_(graph.size()),
      destinations_(graph.size()),
      accesses_(graph.size()) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph.node(id).operands) ++uses_[operand];
    const std::string& fault = graph.node(id).attributes.text;
    if (graph[id].is("checked") && fault_numbers_.emplace(fault, program_.faults.size()).second) {
      program_.faults.push_back(fault);
    }
  }
  for (const ir::Result& result : graph.results) ++uses_[result.node];
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Value x = graph[id];
    if (x.is("step")) readings_[x.operand(1).id()].stepped = true;
    if (x.op().form != ir::Form::view) continue;
    Reading& base = readings_[x.operand(0).id()];
    base.reshaped = base.reshaped || readings_[id].reshaped || (x.is("reshape") && without_aliases(x) == x);
    base.stepped = base.stepped || readings_[id].stepped;
  }
}

ir::Program Lowering::run() {
  switch (phases_.functions) {
    case Functions::prepare_and_infer:
      program_.functions = {{ir::Function::prepare},
                            {ir::Function::infer},
                            {ir::Function::infer_from_accumulators},
                            {ir::Function::update_accumulator}};
      if (std::ranges::count(graph_.results, Role::accumulator, &ir::Result::role) == 0)
        program_.functions.resize(2);
      break;
    case Functions::forward_and_backward:
      program_.functions = {{ir::Function::forward}, {ir::Function::backward}};
      break;
    case Functions::forward_backward:
      program_.functions = {{ir::Function::forward_backward}};
  }
  for (const ir::Result& result : graph_.results) {
    if (result.role == Role::update || result.role == Role::accumulator) continue;
    offer(graph_[result.node], destination_of(result), ir::no_node, phases_.of_result(result));
  }
  pass_destinations_back(phases_.items);

  for (phase_ = 0; phase_ < std::ssize(program_.functions); ++phase_) {
    ir::Schedule items = phases_.items;
    std::erase_if(items, [&](const ir::Item& item) { return phases_.of[item.node] != phase_; });
    lower(items);
    deliver_results(phase_);
  }
  // `infer` has no parameters, and `backward` no state.
  if (program_.functions.size() > 1) {
    read_from_copies(phases_.functions == Functions::prepare_and_infer ? Role::param : Role::state);
  }
  return std::move(program_);
}

ir::Block& Lowering::block_of(Value x) {
  for (const auto& [loop, block] : open_loops_) {
    if (loop == x.node().loop) return *block;
  }
  return program_.functions[phases_.functions == Functions::prepare_and_infer ? phases_.of[x.id()] : phase_]
      .body;
}

void Lowering::emit(ir::Kernel kernel, ir::Block& block) {
  if (!kernel.ports.empty()) block.push_back({.kernel = std::move(kernel)});
}

void Lowering::lower(const ir::Schedule& items) {
  for (const ir::Item& item : items) {
    const Value x = graph_[item.node];
    const int group = fusion_.group_of[item.node];
    if (item.is_loop()) {
      lower_loop(item);
    } else if (group != no_group && fusion_.groups[group].starter == item.node) {
      lower_group(group);
    } else if (x.is("concat")) {
      lower_concat(x);
    } else if (x.op().form == ir::Form::view && accesses_[x.operand(0).id()].buffer != ir::no_buffer) {
      access(x);  // now, so that a long chain of views is not followed by recursion
    }
  }
}

void Lowering::lower_concat(Value concat) {
  Destination place = destinations_[concat.id()].value_or(Destination{});
  accesses_[concat.id()] = place.access;
  const Index stride = place.access.layout.strides[concat.axis()];
  for (const Value piece : concat.operands()) {
    place.access.layout.strides[concat.axis()] = piece.size(concat.axis()) == 1 ? 0 : stride;
    deliver(piece, place, block_of(concat));
    place.access.layout.offset += piece.size(concat.axis()) * stride;
  }
}

void Lowering::lower_loop(const ir::Item& item) {
  const Value scan = graph_[item.node];
  const Value loop = scan.operand(0);
  ir::Block& around = block_of(graph_[item.exits[0]]);
  for (const auto& [carry, next] : carries_of(scan.node())) {
    accesses_[carry] = new_buffer(graph_[next]);
    deliver(graph_[carry].operand(1), {accesses_[carry]}, around);
  }
  for (const NodeId id : item.exits) {
    const Value exit = graph_[id];
    const Destination place = destinations_[id].value_or(Destination{});
    accesses_[id] = exit.is("last") ? accesses_[exit.operand(1).id()] : place.access;
    if (exit.is("total") && !place.adds) deliver_zeros(exit, place.access, around);
  }

  ir::Statement steps{.kind = ir::Statement::steps,
                      .count = ir::step_count(loop.node()),
                      .backwards = ir::runs_backwards(loop.node())};
  open_loops_.emplace_back(loop.id(), &steps.body);
  lower(item.body);
  for (const NodeId id : item.exits) {
    if (!graph_[id].is("last")) deliver(graph_[id].operand(1), destination_within(graph_[id]), steps.body);
  }
  pass_on_carries(scan, steps.body);
  open_loops_.pop_back();
  if (!steps.body.empty()) around.push_back(std::move(steps));
}

// All carries change at once, so a next value that lies in a carry is first copied out.
void Lowering::pass_on_carries(Value scan, ir::Block& body) {
  const std::vector<ir::Carry> carries = carries_of(scan.node());
  std::vector<Access> sources;
  for (const auto& [carry, next] : carries) {
    Access source = access(graph_[next]);
    const auto holds_it = [&](ir::Carry other) { return accesses_[other.carry].buffer == source.buffer; };
    if (source != accesses_[carry] && std::ranges::any_of(carries, holds_it))
      source = copy_in(graph_[next], body);
    sources.push_back(source);
  }
  for (std::size_t i = 0; i < carries.size(); ++i) {
    emit(copy_kernel(graph_[carries[i].next], sources[i], {accesses_[carries[i].carry]}), body);
  }
}

void Lowering::deliver_results(int phase) {
  if (phase == static_cast<int>(ir::Inference::update)) return lower_updates();
  ir::Function& function = program_.functions[phase];
  for (ir::Kernel& unpacking : std::exchange(unpackings_, {})) emit(std::move(unpacking), function.body);
  for (const ir::Result& result : graph_.results) {
    if (phases_.of_result(result) != phase) continue;
    const Value x = graph_[result.node];
    const Destination place = destination_of(result);
    if (result.role != Role::update) {
      deliver(x, place, function.body);
      continue;
    }
    // All state changes at once, too.
    Access source = access(x);
    if (source != place.access && program_.buffers[source.buffer].role == Role::state)
      source = copy_in(x, function.body);
    emit(copy_kernel(x, source, place), function.commit);
  }
}

void Lowering::read_from_copies(Role role) {
  std::map<ir::BufferId, ir::BufferId> copies;
  const auto redirect = [&](ir::Kernel& kernel) {
    for (ir::Port& port : kernel.ports) {
      const ir::Buffer original = program_.buffers[port.access.buffer];
      if (original.role != role) continue;
      const auto [copy, is_new] = copies.emplace(port.access.buffer, ir::no_buffer);
      if (is_new) {
        const Access to = new_buffer(original.type, original.name);
        copy->second = to.buffer;
        const auto origin = std::make_shared<ir::Origin>(ir::Origin{original.name});
        emit(copy_kernel(original.type, origin, {port.access.buffer, to.layout}, {to}),
             program_.functions[0].body);
      }
      port.access.buffer = copy->second;
    }
  };
  for (std::size_t later = 1; later < program_.functions.size(); ++later) {
    ir::for_each_kernel(program_.functions[later].body, redirect);
    ir::for_each_kernel(program_.functions[later].commit, redirect);
  }
}

}  // namespace ingot::passes
