#include "ir/verify.hpp"

#include "ir/build.hpp"
#include "ir/loop.hpp"
#include "ir/op.hpp"

namespace ingot::ir {
namespace {

// Whether each size of `narrow` is 1 or that of `wide`, apart from `free_axis`.
bool fits(const Shape& narrow, const Shape& wide, Index free_axis = -1) {
  if (narrow.size() != wide.size()) return false;
  for (Index axis = 0; axis < std::ssize(wide); ++axis) {
    if (axis != free_axis && narrow[axis] != 1 && narrow[axis] != wide[axis]) return false;
  }
  return true;
}

bool has_sound_types(const Graph& graph, const Node& node) {
  const auto operand = [&](Index i) -> const Type& { return graph.node(node.operands[i]).type; };
  const auto all_operands = [&](auto holds) {
    return std::ranges::all_of(node.operands, [&](NodeId id) { return holds(graph.node(id).type); });
  };
  const Shape& shape = node.type.shape;
  const Axes& axes = node.attributes.axes;
  const std::string_view name = node.op->name;
  switch (node.op->form) {
    case Form::none:
      return false;
    case Form::source:
      return node.operands.empty();
    case Form::elementwise: {
      const DType dtype = graph.node(node.operands.back()).type.dtype;
      return all_operands(
          [&](const Type& x) { return x.shape == shape && (x.dtype == dtype || x.dtype == DType::boolean); });
    }
    case Form::view:
      return operand(0).dtype == node.type.dtype && (name != "broadcast" || fits(operand(0).shape, shape)) &&
             (name != "reshape" || count(operand(0).shape) == count(shape)) &&
             (name != "transpose" || permuted(operand(0).shape, axes) == shape);
    case Form::reduction:
      return fits(shape, operand(0).shape) && collapsed_axes(operand(0).shape, shape) == axes;
    case Form::concat:
      return all_operands(
          [&](const Type& x) { return x.dtype == node.type.dtype && fits(x.shape, shape, axes[0]); });
    case Form::gather:
      return operand(0) == Type{DType::i32, shape} && fits(operand(1).shape, shape, axes[0]);
    case Form::scatter:
      return name == "overlap_add" ||
             (operand(0).shape == operand(1).shape && fits(shape, operand(0).shape, axes[0]));
    case Form::product:
      return name != "contract" ||
             (operand(0).shape.size() == operand(1).shape.size() &&
              collapsed_axes(joint_shape(operand(0).shape, operand(1).shape), shape) == axes);
    default:
      return name != "scan" || std::ranges::all_of(carries_of(node), [&](Carry c) {
               return graph.node(c.carry).type == graph.node(c.next).type;
             });
  }
}

bool encloses(const Graph& graph, NodeId outer, NodeId inner) {
  while (inner > outer) inner = graph.parent_of(inner);
  return inner == outer;
}

std::string_view fault_of(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  const NodeId loop = node.op->form == Form::loop_exit ? graph.node(node.operands[0]).loop : node.loop;
  for (const NodeId operand : node.operands) {
    if (operand < 0 || operand >= id) return "an operand does not come before it";
    if (!encloses(graph, graph.node(operand).loop, loop)) return "it reads into another loop";
  }
  const Shape& shape = node.type.shape;
  if (std::any_of(shape.begin() + step_axis(shape), shape.end(), [](Index size) { return size < 0; })) {
    return "the batch is not its first axis";
  }
  return has_sound_types(graph, node) ? "" : "its operands do not fit its type";
}

}  // namespace

void verify(const Graph& graph, std::string_view culprit) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::string_view fault = fault_of(graph, id);
    if (fault.empty()) continue;
    const Node& node = graph.node(id);
    throw std::logic_error(fmt::format("after {}, the {} {} from node '{}' is unsound: {}", culprit,
                                       to_string(node.type), node.op->name, node.origin->name, fault));
  }
  for (const Result& result : graph.results) {
    if (graph.node(result.node).loop == no_node) continue;
    throw std::logic_error(fmt::format("after {}, the result '{}' is inside a loop", culprit, result.name));
  }
}

}  // namespace ingot::ir
