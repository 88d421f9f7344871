#include "ir/graph/loop.hpp"

#include "ir/graph/build.hpp"

namespace ingot::ir {

Value open_loop(Graph& graph, Value outer, const attr::Loop& steps) {
  return graph.add(OpId::loop, outer ? Values{outer} : Values{}, {DType::boolean}, steps);
}

Value carry(Value loop, Value initial) {
  return loop.graph().add(OpId::carry, {loop, initial}, initial.type());
}

Value step(Value loop, Value sequence) {
  Type type = sequence.type();
  const bool has_rows = sequence.rank() > 1 && sequence.size(1) == step_count(loop.node()) &&
                        is_batched(with_size(type.shape, 1, 1));
  type.shape.erase(type.shape.begin() + (has_rows ? 1 : 0));
  return loop.graph().add(OpId::step, {loop, sequence}, type);
}

Value close_loop(Value loop, const Values& carries, const Values& nexts) {
  Values operands{loop};
  for (std::size_t i = 0; i < carries.size(); ++i) operands.insert(operands.end(), {carries[i], nexts[i]});
  return loop.graph().add(OpId::scan, operands, {DType::boolean});
}

Value last(Value scan, Value carry) { return scan.graph().add(OpId::last, {scan, carry}, carry.type()); }

Value stack(Value scan, Value x) {
  Type type = x.type();
  type.shape.insert(type.shape.begin() + step_axis(type.shape), step_count(scan.operand(0).node()));
  return scan.graph().add(OpId::stack, {scan, x}, type);
}

Value total(Value scan, Value x) { return scan.graph().add(OpId::total, {scan, x}, x.type()); }

Value step_number(Value loop, DType dtype) {
  return step(loop, positions(loop.graph(), {dtype, {step_count(loop.node())}}));
}

Value as_sequence(Value x, Index axis) {
  Shape slice = x.shape();
  slice.erase(slice.begin() + axis);
  return move_axis(x, axis, step_axis(slice));
}

Value within_branch(Value x) {
  Graph& graph = x.graph();
  if (graph.branch_limit == no_node) return x;
  const Value loop = graph[graph.branch_limit].operand(0);
  if (x.node().loop >= loop.id()) return x;
  const Value stored = to_stored(x);
  return from_stored(step(loop, unsqueeze(stored, step_axis(stored.shape()))), x.dtype());
}

std::vector<Carry> carries_of(const Node& scan) {
  std::vector<Carry> carries;
  for (std::size_t i = 1; i < scan.operands.size(); i += 2)
    carries.push_back({scan.operands[i], scan.operands[i + 1]});
  return carries;
}

}  // namespace ingot::ir
