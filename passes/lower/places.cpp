// Where values are. Destinations travel backwards, from results, concats and loops through views, so that a
// kernel can write straight to where its value is wanted. Accesses travel forwards, from buffers through
// views.
#include "ir/build.hpp"
#include "ir/limits.hpp"
#include "ir/op.hpp"
#include "passes/lower/lowering.hpp"

namespace ingot::passes {

using ir::Access;
using ir::Home;
using ir::Layout;
using ir::NodeId;
using ir::Role;
using ir::Value;

std::string name_of(Value x) {
  const ir::Origin& origin = *x.node().origin;
  return (origin.stem.empty() ? origin.name : origin.stem) + (origin.is_gradient ? ".grad" : "");
}

Access Lowering::new_buffer(const ir::Type& type, const std::string& name) {
  if (type.bytes(max_batch_) > ir::limits::tensor_bytes) {
    ir::fail("the intermediate '{}' is {}, which is more than the limit of {} GiB", name, to_string(type),
             ir::limits::tensor_bytes >> 30);
  }
  program_.buffers.push_back({ir::is_batched(type.shape) ? Home::batch : Home::call, type, name});
  return {static_cast<ir::BufferId>(program_.buffers.size() - 1), Layout::dense(type.shape)};
}

Access Lowering::new_buffer(Value x) { return new_buffer(x.type(), name_of(x)); }

// Rows a multiple of 2 KiB apart fall into the same few sets of each cache, so they get a line between them.
// The rows that one step of a loop touches are whole sequences.
Access Lowering::staggered_buffer(ir::Type type, const std::string& name, Reading reading) {
  const auto element = static_cast<Index>(size_of(type.dtype));
  const Index line = 64 / element;
  const auto aliases = [&](Index elements) { return elements > 0 && elements * element % 2048 == 0; };
  if (ir::is_batched(type.shape) && reading.stepped && aliases(ir::count(type.shape))) {
    Access access = new_buffer({type.dtype, {ir::batch, ir::count(type.shape) + line}}, name);
    access.layout = Layout::dense(type.shape);
    access.layout.strides[0] += line;
    return access;
  }
  const Index last = ir::innermost_axis(type.shape);
  if (!reading.reshaped && ir::without_units(type.shape).size() > 1 && aliases(type.shape[last]))
    type.shape[last] += line;
  return new_buffer(type, name);
}

Access Lowering::staggered_buffer(Value x) {
  return staggered_buffer(x.type(), name_of(x), readings_[x.id()]);
}

Access Lowering::caller_buffer(Role role, const std::string& name, const ir::Type& type) {
  const auto [found, is_new] = caller_buffers_.emplace(std::pair(role, name), program_.buffers.size());
  if (is_new) program_.buffers.push_back({Home::caller, type, name, role});
  return {found->second, Layout::dense(type.shape)};
}

Destination Lowering::destination_of(const ir::Result& result) {
  const Role role = result.role == Role::loss     ? Role::output
                    : result.role == Role::update ? Role::state
                                                  : result.role;
  return {caller_buffer(role, result.name, graph_.node(result.node).type), role == Role::param_grad,
          role == Role::output || role == Role::input_grad};
}

void Lowering::offer(Value x, const Destination& destination, NodeId loop, int phase) {
  if (destinations_[x.id()] || x.node().loop != loop || phases_.of[x.id()] != phase) return;
  if (!destination.is_exclusive() || uses_[x.id()] == 1) destinations_[x.id()] = destination;
}

void Lowering::pass_destinations_back(const ir::Schedule& items) {
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    if (item->is_loop()) pass_into_loop(*item);
    pass_destinations_back(item->body);
    pass_destination_back(graph_[item->node]);
  }
}

void Lowering::pass_destination_back(Value x) {
  std::optional<Destination>& own = destinations_[x.id()];
  // Strides can seldom merge what was transposed, so the producer had better write in the new order.
  const bool may_need_copy = x.is("reshape") && x.operand(0).is("transpose") && without_aliases(x) == x;
  if (!own && (x.is("concat") || may_need_copy)) own = {may_need_copy ? new_buffer(x) : staggered_buffer(x)};
  if (!own) return;

  Destination inner = *own;
  Layout& layout = inner.access.layout;
  const auto pass_to = [&](Value operand) { offer(operand, inner, x.node().loop, phases_.of[x.id()]); };
  if (x.is("concat") && x.attributes().flag) {
    const Index stride = layout.strides[x.axis()];
    for (const Value piece : x.operands()) {
      layout.strides[x.axis()] = piece.size(x.axis()) == 1 ? 0 : stride;
      pass_to(piece);
      layout.offset += piece.size(x.axis()) * stride;
    }
  } else if (x.is("transpose")) {
    layout.strides = ir::permuted(layout.strides, ir::inverse(x.axes()));
    pass_to(x.operand(0));
  } else if (x.is("reshape") || x.is("keep")) {
    const auto reshaped = layout.reshaped(x.shape(), x.operand(0).shape());
    if (!reshaped) return;
    layout = *reshaped;
    pass_to(x.operand(0));
  }
}

const Access& Lowering::access(Value x) {
  if (accesses_[x.id()].buffer == ir::no_buffer) accesses_[x.id()] = locate(x);
  return accesses_[x.id()];
}

Access Lowering::locate(Value x) {
  const ir::Attributes& attributes = x.attributes();
  if (x.is("argument")) return caller_buffer(attributes.role, attributes.text, x.type());
  if (x.is("step")) return at_step(access(x.operand(1)), x, x.node().loop);
  if (x.op().form == ir::Form::view) {
    const Value operand = x.operand(0);
    const auto seen_in = [&](const Access& base) {
      return x.op().view(attributes, operand.shape(), x.shape(), base.layout);
    };
    Access result = access(operand);
    if (!seen_in(result)) result = copy_in(operand, block_of(x));
    result.layout = seen_in(result).value_or(Layout{});
    return result;
  }
  if (x.op().form != ir::Form::source) {
    throw std::logic_error(
        fmt::format("the {} of node '{}' is read before it is stored", x.op().name, name_of(x)));
  }
  Access result = new_buffer(x);
  ir::Buffer& buffer = program_.buffers.back();
  buffer.home = x.is("constant")     ? Home::constant
                : x.is("seed")       ? Home::seed
                : x.is("batch_size") ? Home::batch_size
                                     : Home::positions;
  buffer.elements = attributes.numbers;
  if (splat_of(x)) {
    buffer.type.shape.clear();
    std::ranges::fill(result.layout.strides, 0);
  }
  return result;
}

Access Lowering::in_memory(Value x) {
  const Access found = access(x);
  return has_memory(program_.buffers[found.buffer].home) ? found : copy_in(x, block_of(x));
}

Access Lowering::copy_in(Value x, ir::Block& block) {
  Access copy = new_buffer(x);
  deliver(x, {copy}, block);
  return copy;
}

}  // namespace ingot::passes
