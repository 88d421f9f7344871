// Views cost nothing themselves, but fusion stops at them. These rewrites merge them and move them out of the
// way.
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

using ir::Axes;

bool only_moves_units(Value view) {
  return ir::without_units(view.shape()) == ir::without_units(view.operand(0).shape());
}

Replacement merge_views(Value root, const Readers& /*readers*/) {
  if (root.op().form != Form::view || &root.operand(0).op() != &root.op()) return std::nullopt;
  const Value inner = root.operand(0);
  const Value x = inner.operand(0);
  if (root.is("reshape")) return reshape(x, root.shape());
  if (root.is("broadcast")) return broadcast(x, root.shape());
  if (root.is("transpose")) return transpose(x, ir::permuted(inner.axes(), root.axes()));
  if (!root.is("slice") || root.axis() != inner.axis()) return std::nullopt;
  const Index step = inner.attributes().step;
  return slice(x, root.axis(), inner.attributes().start + root.attributes().start * step,
               root.size(root.axis()), root.attributes().step * step);
}

Replacement reshape_for_transpose(Value root, const Readers& /*readers*/) {
  if (!root.is("transpose")) return std::nullopt;
  Axes moved = root.axes();
  std::erase_if(moved, [&](Index axis) { return root.operand(0).size(axis) == 1; });
  if (!std::ranges::is_sorted(moved)) return std::nullopt;
  return reshape(root.operand(0), root.shape());
}

// A broadcast goes last, where the other rules and fusion look for it.
Replacement broadcast_last(Value root, const Readers& /*readers*/) {
  if (root.op().form != Form::view || !root.operand(0).is("broadcast")) return std::nullopt;
  const Value spread = root.operand(0);
  const Value x = spread.operand(0);
  if (root.is("transpose")) return broadcast(transpose(x, root.axes()), root.shape());
  if (root.is("slice")) {
    return broadcast(x.size(root.axis()) == 1 ? x
                                              : slice(x, root.axis(), root.attributes().start,
                                                      root.size(root.axis()), root.attributes().step),
                     root.shape());
  }
  if (!root.is("reshape") || !only_moves_units(root)) return std::nullopt;
  Shape shape = root.shape();
  Index from = 0;
  for (Index& size : shape) {
    if (size == 1) continue;
    while (spread.size(from) == 1) ++from;
    size = x.size(from++);
  }
  return broadcast(reshape(x, shape), root.shape());
}

Replacement slice_pieces(Value root, const Readers& readers) {
  if (!root.is("slice") || !root.operand(0).is("concat") || root.attributes().step != 1) return std::nullopt;
  const Value whole = root.operand(0);
  const Index axis = root.axis();
  if (whole.axis() != axis || root.size(axis) == 0) return std::nullopt;
  Values pieces;
  Index start = root.attributes().start;
  for (const Value piece : whole.operands()) {
    const Index first = std::max<Index>(start, 0);
    const Index end = std::min(start + root.size(axis), piece.size(axis));
    if (first < end) pieces.push_back(slice(piece, axis, first, end - first));
    start -= piece.size(axis);
  }
  // Of a concat that is made anyway, a view is cheaper than a second one, unless it is mostly padding.
  const bool padded = std::ranges::any_of(pieces, [](Value piece) { return splat_of(piece).has_value(); });
  if (pieces.size() > 1 && !padded && !readers.single(whole)) return std::nullopt;
  return concat(pieces, axis);
}

Replacement flatten_concat(Value root, const Readers& readers) {
  constexpr Index most_pieces = 64;
  if (!root.is("concat")) return std::nullopt;
  Values pieces;
  for (const Value piece : root.operands()) {
    const bool nested = piece.is("concat") && piece.attributes() == root.attributes() &&
                        readers.single(piece) && piece.arity() < most_pieces;
    for (const Value part : nested ? piece.operands() : Values{piece}) pieces.push_back(part);
  }
  if (std::ssize(pieces) == root.arity()) return std::nullopt;
  return with_operands(root, pieces, root.shape());
}

// Only the part that is read is computed.
Replacement slice_before_computing(Value root, const Readers& readers) {
  if (!root.is("slice") || root.operand(0).op().form != Form::elementwise ||
      !readers.single(root.operand(0))) {
    return std::nullopt;
  }
  return Region(root.operand(0), readers).rebuild(root.shape(), [&](Value leaf) {
    return slice(leaf, root.axis(), root.attributes().start, root.size(root.axis()), root.attributes().step);
  });
}

bool is_computed(Value x) {
  while (x.op().form == Form::view) x = x.operand(0);
  return x.op().form != Form::source;
}

// The first operand that is this view of a computed value, if the others can be read through its inverse for
// free.
Value view_to_sink(Value root, std::string_view op) {
  const Values operands = root.operands();
  const auto lead = std::ranges::find_if(operands, [&](Value x) {
    // A broadcast follows any transpose, so to let it lead too would go back and forth.
    return x.is(op) && is_computed(x) && !(op == "transpose" && x.operand(0).is("broadcast"));
  });
  if (lead == operands.end()) return {};
  const bool all_follow = std::ranges::all_of(operands, [&](Value x) {
    if (splat_of(x)) return true;
    if (op == "transpose") return x.is("broadcast") || (x.is(op) && x.axes() == lead->axes());
    return x.is(op) && x.operand(0).shape() == lead->operand(0).shape();
  });
  return all_follow ? *lead : Value{};
}

// Computes in the producer's layout. This is what keeps a run of convolutions channels-last.
Replacement sink_transpose(Value root, const Readers& /*readers*/) {
  const Form form = root.op().form;
  if (form != Form::elementwise && form != Form::reduction && form != Form::concat && form != Form::gather)
    return std::nullopt;
  const Value lead = view_to_sink(root, "transpose");
  if (!lead || (root.is_batched() && lead.axes()[0] != 0)) return std::nullopt;
  const Axes undo = ir::inverse(lead.axes());
  Values operands;
  for (const Value x : root.operands())
    operands.push_back(x.is("transpose") && x.axes() == lead.axes() ? x.operand(0) : transpose(x, undo));
  ir::Node node = root.node();
  node.type.shape = ir::permuted(root.shape(), undo);
  node.attributes.axes = ir::permuted(lead.axes(), root.axes());
  std::ranges::sort(node.attributes.axes);
  return transpose(root.graph().copy(node, operands), lead.axes());
}

Replacement sink_reshape(Value root, const Readers& /*readers*/) {
  if (root.op().form != Form::elementwise) return std::nullopt;
  const Value lead = view_to_sink(root, "reshape");
  if (!lead || only_moves_units(lead)) return std::nullopt;
  const Shape& shape = lead.operand(0).shape();
  Values operands;
  for (const Value x : root.operands())
    operands.push_back(x.is("reshape") && !splat_of(x) ? x.operand(0) : reshape(x, shape));
  return reshape(with_operands(root, operands, shape), root.shape());
}

// How x's last axis of more than one element would be strided.
Index innermost_stride(Value x) {
  Shape strides = likely_layout(x).strides;
  std::erase(strides, 0);
  return strides.empty() ? 0 : strides.back();
}

// A vector from strided memory is loaded lane by lane, which is better done once than for each repeat.
// The filters of a depthwise convolution are such a case.
Replacement copy_before_broadcast(Value root, const Readers& /*readers*/) {
  constexpr Index fewest_repeats = 8;
  if (!root.is("broadcast") || splat_of(root)) return std::nullopt;
  const Value x = root.operand(0);
  const Index last = ir::innermost_axis(root.shape());
  const bool repeats = (root.is_batched() && !x.is_batched()) ||
                       ir::count(root.shape()) >= fewest_repeats * ir::count(x.shape());
  if (!repeats || x.size(last) == 1 || innermost_stride(x) <= 1) return std::nullopt;
  return broadcast(identity(x), root.shape());
}

}  // namespace

int copy_strided_broadcasts(Graph& graph) { return rewrite(graph, {copy_before_broadcast}); }

int simplify_views(Graph& graph) {
  return rewrite(graph, {merge_views, reshape_for_transpose, broadcast_last, slice_pieces, flatten_concat,
                         slice_before_computing});
}

int sink_views(Graph& graph) { return rewrite(graph, {sink_transpose, sink_reshape}); }

}  // namespace ingot::passes
