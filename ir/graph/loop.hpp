// Loops live in the Graph beside everything else, so every rewrite reaches their bodies unaided.
//
//   loop([outer loop])                     opens one; a node is inside when an operand is
//   carry(loop, initial)                   the value handed on by the step before
//   step(loop, sequence)                   this step's slice
//   scan(loop, carry, next, carry, ...)    closes it, and ties each carry to its next value
//   last(scan, carry), stack(scan, x), total(scan, x)    take values out
//
// A sequence has its steps along axis 0, or along axis 1 if its slices are batched.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

inline Index step_axis(const Shape& slice) { return is_batched(slice) ? 1 : 0; }
inline const Dim& step_count(const Node& loop) { return std::get<attr::Loop>(loop.attributes).steps; }
inline bool runs_backwards(const Node& loop) { return std::get<attr::Loop>(loop.attributes).backwards; }

Value open_loop(Graph& graph, Value outer, const Dim& steps, bool backwards);
Value carry(Value loop, Value initial);
Value step(Value loop, Value sequence);
Value close_loop(Value loop, const Values& carries, const Values& nexts);
Value last(Value scan, Value carry);
Value stack(Value scan, Value x);
Value total(Value scan, Value x);

struct Carry {
  NodeId carry;
  NodeId next;
};

std::vector<Carry> carries_of(const Node& scan);

}  // namespace ingot::ir
