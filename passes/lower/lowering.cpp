#include "passes/lower/lowering.hpp"

#include "ir/build.hpp"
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
    if (x.is("stack")) readings_[id].stepped = true;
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
