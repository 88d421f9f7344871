// Loops live in the Graph beside everything else, so every rewrite reaches their bodies unaided.
//
//   loop([outer loop])                     opens one; a node is inside when an operand is
//   carry(loop, initial)                   the value handed on by the step before
//   step(loop, sequence)                   this step's slice
//   scan(loop, carry, next, carry, ...)    closes it, and ties each carry to its next value
//   last(scan, carry), stack(scan, x), total(scan, x)    take values out
//
// A sequence has its steps along axis 0, or along axis 1 if its slices are batched.
//
// The first carry of a `limited` loop is an i32 scalar, and only the steps whose numbers are below it are
// taken. That makes `while` and `if`. Its stacks have zeros for the other steps.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

inline Index step_axis(const Shape& slice) { return is_batched(slice) ? 1 : 0; }
inline const Dim& step_count(const Node& loop) { return std::get<attr::Loop>(loop.attributes).steps; }
inline bool runs_backwards(const Node& loop) { return std::get<attr::Loop>(loop.attributes).backwards; }

inline bool is_limited(const Node& loop) { return std::get<attr::Loop>(loop.attributes).limited; }

Value open_loop(Graph& graph, Value outer, const attr::Loop& steps);
Value carry(Value loop, Value initial);
Value step(Value loop, Value sequence);
Value close_loop(Value loop, const Values& carries, const Values& nexts);
Value last(Value scan, Value carry);
Value stack(Value scan, Value x);
Value total(Value scan, Value x);

// The number of the present step.
Value step_number(Value loop, DType dtype);
// The steps along `axis` of x, as a sequence.
Value as_sequence(Value x, Index axis);
// Ties x to the branch of an `if` that is being built, so that all work on the result runs only if the branch
// is taken. Outside a branch it gives x.
Value within_branch(Value x);

struct Carry {
  NodeId carry;
  NodeId next;
};

std::vector<Carry> carries_of(const Node& scan);

}  // namespace ingot::ir
