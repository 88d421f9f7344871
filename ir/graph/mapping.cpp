#include "ir/graph/mapping.hpp"

#include <map>
#include <set>

#include "ir/graph/build.hpp"
#include "ir/graph/loop.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

// Where the further axis goes: after the batch, so that the rows can still be tiled, unless the op moves the
// batch or works along it.
Index further_axis(Value x) {
  const Values operands = x.operands();
  if (x.is(OpId::reshape)) return x.is_batched() && operands[0].is_batched() ? 1 : 0;
  if (x.form() == Form::routine && x.rank() == x.op().node.core_rank) return 0;
  return x.is_batched() || std::ranges::any_of(operands, &Value::is_batched) ? 1 : 0;
}

Value repeated(Value x, Index axis, const Dim& size) {
  const Value once = unsqueeze(x, axis);
  return broadcast(once, with_size(once.shape(), axis, size));
}

// Windows have no axis to spare, so the instances become further channels.
Value map_windows(Value x, const Dim& size, Value instances) {
  const Value from = x.operand(0);
  const auto with_channels = [&](const Shape& shape) {
    return with_size(shape, std::ssize(shape) - 1, size * shape.back());
  };
  const Value merged =
      reshape(move_axis(instances, step_axis(from.shape()), from.rank() - 1), with_channels(from.shape()));
  const Value all =
      x.graph().add(x.node().op, {merged}, {x.dtype(), with_channels(x.shape())}, x.attributes());
  Shape apart = x.shape();
  apart.insert(apart.end() - 1, size);
  return move_axis(reshape(all, apart), x.rank() - 1, step_axis(x.shape()));
}

class SeedMapper {
 public:
  SeedMapper(Value seed, Value seeds) : seed_(seed), size_(seeds.size(step_axis(seed.shape()))) {
    images_[seed.id()] = {seeds, true};
  }

  Value map(Value y) {
    Graph& graph = y.graph();
    const auto origin = graph.origin;
    std::set<NodeId> needed;
    for (std::vector<NodeId> pending{y.id()}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (id <= seed_.id() || !needed.insert(id).second) continue;
      pending.insert(pending.end(), graph.node(id).operands.begin(), graph.node(id).operands.end());
    }
    for (const NodeId id : needed) {
      graph.origin = graph.node(id).origin;
      images_[id] = image_for(graph[id]);
    }
    graph.origin = origin;
    return instances_of(y);
  }

 private:
  struct Image {
    Value value;
    bool is_mapped = false;
  };

  [[nodiscard]] Image image_of(Value x) const {
    const auto found = images_.find(x.id());
    return found == images_.end() ? Image{x} : found->second;
  }

  [[nodiscard]] Value instances_of(Value x) const {
    const auto [value, is_mapped] = image_of(x);
    return is_mapped ? value : repeated(value, step_axis(x.shape()), size_);
  }

  Image image_for(Value x) {
    Values operands, instances;
    for (const Value operand : x.operands()) {
      const auto [value, is_mapped] = image_of(operand);
      operands.push_back(value);
      instances.push_back(is_mapped ? value : Value{});
    }
    if (x.is(OpId::carry) && is_float(x.dtype()))
      return {carry(operands[0], instances_of(x.operand(1))), true};
    if (x.is(OpId::scan)) {
      for (Index i = 1; i < x.arity(); i += 2) {
        if (instances[i]) operands[i + 1] = instances_of(x.operand(i + 1));
      }
    }
    // A loop's carries change, so each loop is opened anew, with all that is in it.
    if (x.is(OpId::scan, OpId::loop) || std::ranges::none_of(instances, &Value::operator bool))
      return {!x.is(OpId::loop) && operands == x.operands() ? x : x.graph().copy(x.node(), operands)};
    if (x.is(OpId::last)) return {last(operands[0], operands[1]), true};
    if (x.is(OpId::total)) return {total(operands[0], operands[1]), true};
    if (x.is(OpId::step)) return {mapped_step(x, operands[0], operands[1]), true};
    if (x.is(OpId::stack)) return {mapped_stack(x, operands[0], operands[1]), true};

    for (Index i = 0; i < x.arity(); ++i) {
      if (instances[i]) operands[i] = x.operand(i);
    }
    return {map_node(x.graph().copy(x.node(), operands), size_, instances), true};
  }

  // A mapped sequence has both an axis of steps and an axis of instances. These two functions bring the steps
  // to the front, and then give each step's instances their usual place.
  static Value mapped_step(Value x, Value loop, Value sequences) {
    const Value instances_first = move_axis(sequences, step_axis(x.operand(1).shape()), 0);
    const Value steps_first = move_axis(instances_first, 1 + step_axis(x.shape()), 0);
    return step(loop, as_sequence(move_axis(steps_first, 1, 1 + step_axis(x.shape())), 0));
  }

  static Value mapped_stack(Value x, Value scan, Value instances) {
    const Index axis = step_axis(x.operand(1).shape());
    const Value steps_first = move_axis(stack(scan, instances), step_axis(instances.shape()), 0);
    const Value instances_first = move_axis(move_axis(steps_first, 1 + axis, 0), 1, 1 + axis);
    return move_axis(instances_first, 0, step_axis(x.shape()));
  }

  Value seed_;
  Dim size_;
  std::map<NodeId, Image> images_;
};

}  // namespace

MappedOperands map_operands(Value x, const Dim& size, const Values& instances) {
  MappedOperands mapped{{}, further_axis(x)};
  for (Index i = 0; i < x.arity(); ++i) {
    const Value operand = x.operand(i);
    const bool may_have_one = x.is(OpId::contract) || (x.is(OpId::gather) && i > 0);
    mapped.operands.push_back(instances[i] ? move_axis(instances[i], step_axis(operand.shape()), mapped.axis)
                                           : repeated(operand, mapped.axis, may_have_one ? 1 : size));
  }
  return mapped;
}

Value map_node(Value x, const Dim& size, const Values& instances) {
  if (x.is(OpId::window, OpId::overlap_add)) return map_windows(x, size, instances[0]);
  if (x.form() == Form::composite) throw std::logic_error("a composite has no place for a further axis");
  const MappedOperands mapped = map_operands(x, size, instances);
  const Index axis = mapped.axis;
  const auto shifted = [&](Index other) { return other >= axis ? other + 1 : other; };
  Node node = x.node();
  node.attributes = renumbered(node.attributes, shifted);
  if (auto* transposed = std::get_if<attr::Transpose>(&node.attributes)) {
    std::ranges::transform(transposed->order, transposed->order.begin(), shifted);
    transposed->order.insert(transposed->order.begin() + axis, axis);
  }
  node.type.shape.insert(node.type.shape.begin() + axis, size);
  return move_axis(x.graph().copy(node, mapped.operands), axis, step_axis(x.shape()));
}

Value map_over_seed(Value y, Value seed, Value seeds) { return SeedMapper(seed, seeds).map(y); }

}  // namespace ingot::ir
