// Views cost nothing themselves, but fusion stops at them. So these rewrites merge them or move them aside.
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

const Axes& order_of(Value transposed) { return transposed.as<attr::Transpose>().order; }

// Slices x as `model` slices its own operand.
Value slice_like(Value model, Value x) {
  const auto [axis, start, step] = model.as<attr::Slice>();
  return slice(x, axis, start, model.size(axis), step);
}

Replacement merge_views(Value root) {
  Value x;
  if (match(root, is::reshape(is::reshape(x)))) return reshape(x, root.shape());
  if (match(root, is::broadcast(is::broadcast(x)))) return broadcast(x, root.shape());
  if (match(root, is::transpose(is::transpose(x))))
    return transpose(x, permuted(order_of(root.operand(0)), order_of(root)));
  if (!match(root, is::slice(is::slice(x))) || root.axis() != root.operand(0).axis()) return std::nullopt;
  const auto [axis, start, step] = root.as<attr::Slice>();
  const auto& inner = root.operand(0).as<attr::Slice>();
  return slice(x, axis, inner.start + start * inner.step, root.size(axis), step * inner.step);
}

Replacement reshape_for_transpose(Value root) {
  if (!root.is(OpId::transpose)) return std::nullopt;
  Axes moved = order_of(root);
  std::erase_if(moved, [&](Index axis) { return root.operand(0).size(axis) == 1; });
  if (!std::ranges::is_sorted(moved)) return std::nullopt;
  return reshape(root.operand(0), root.shape());
}

// A view of a broadcast becomes a broadcast of a view, since other rules and fusion look for it outermost.
Replacement broadcast_last(Value root) {
  if (root.form() != Form::view || !root.operand(0).is(OpId::broadcast)) return std::nullopt;
  const Value spread = root.operand(0);
  const Value x = spread.operand(0);
  if (root.is(OpId::transpose)) return broadcast(transpose(x, order_of(root)), root.shape());
  if (root.is(OpId::slice))
    return broadcast(x.size(root.axis()) == 1 ? x : slice_like(root, x), root.shape());
  if (!root.is(OpId::reshape) || !only_moves_units(root)) return std::nullopt;
  Shape shape = root.shape();
  Index from = 0;
  for (Dim& size : shape) {
    if (size == 1) continue;
    while (spread.size(from) == 1) ++from;
    size = x.size(from++);
  }
  return broadcast(reshape(x, shape), root.shape());
}

Replacement slice_pieces(Value root, const Readers& readers) {
  if (!match(root, is::slice(is::concat())) || root.as<attr::Slice>().step != 1) return std::nullopt;
  const Value whole = root.operand(0);
  const Index axis = root.axis();
  if (whole.axis() != axis || root.size(axis) == 0) return std::nullopt;
  Values pieces;
  Dim start = root.as<attr::Slice>().start;
  for (const Value piece : whole.operands()) {
    const Dim& length = piece.size(axis);
    const Dim stop = start + root.size(axis);
    if (!never_exceeds(stop, 0) && !never_exceeds(length, start)) {
      const Dim first = never_exceeds(start, 0) ? 0 : start;
      const Dim end = never_exceeds(stop, length) ? stop : length;
      // Where the slice reaches into other pieces for other sizes, it stays.
      if (!never_exceeds(0, first) || !never_exceeds(start, first) || !never_exceeds(first, end) ||
          !never_exceeds(end, stop) || !never_exceeds(end, length))
        return std::nullopt;
      pieces.push_back(slice(piece, axis, first, end - first));
    }
    start = start - length;
  }
  if (pieces.empty()) return std::nullopt;
  // A view of a concat that is made anyway is cheaper than a second concat, unless that one only pads.
  const bool padded = std::ranges::any_of(pieces, [](Value piece) { return splat_of(piece).has_value(); });
  if (pieces.size() > 1 && !padded && !readers.single(whole)) return std::nullopt;
  return concat(pieces, axis);
}

Replacement flatten_concat(Value root, const Readers& readers) {
  constexpr Index most_pieces = 64;
  if (!root.is(OpId::concat)) return std::nullopt;
  Values pieces;
  for (const Value piece : root.operands()) {
    const bool nested = piece.is(OpId::concat) && piece.attributes() == root.attributes() &&
                        readers.single(piece) && piece.arity() < most_pieces;
    for (const Value part : nested ? piece.operands() : Values{piece}) pieces.push_back(part);
  }
  if (std::ssize(pieces) == root.arity()) return std::nullopt;
  return with_operands(root, pieces, root.shape());
}

// Only the part that is read is computed.
Replacement slice_before_computing(Value root, const Readers& readers) {
  Value x;
  if (!match(root, is::slice(readers.only(x))) || x.form() != Form::elementwise) return std::nullopt;
  return Region(x, readers).rebuild(root.shape(), [&](Value leaf) { return slice_like(root, leaf); });
}

// A gate or a pairwise product reads two halves of one activation. With each half computed by itself, all of
// it fuses, and the activation is never stored.
Replacement compute_apart(Value root, const Readers& readers) {
  Value whole, other;
  if (root.form() != Form::elementwise || root.arity() != 2 ||
      !match(root.operand(0), readers.only(is::slice(whole))) ||
      !match(root.operand(1), readers.only(is::slice(other))) || whole != other || readers.of(whole) != 2 ||
      whole.form() != Form::elementwise || !never_exceeds(count(root.shape()) * 2, count(whole.shape())))
    return std::nullopt;
  const Region region(whole, readers);
  Values halves = root.operands();
  for (Value& half : halves)
    half = region.rebuild(root.shape(), [&](Value leaf) { return slice_like(half, leaf); });
  return with_operands(root, halves, root.shape());
}

// The first operand that is an `op` view of a computed value, provided that the other operands can undo that
// view at no cost.
Value view_to_sink(Value root, OpId op) {
  if (!has_operand(root, op)) return {};
  const Values operands = root.operands();
  const auto lead = std::ranges::find_if(operands, [&](Value x) {
    // A broadcast follows any transpose, so to let it lead too would go back and forth.
    return x.is(op) && without_views(x).form() != Form::source &&
           !(op == OpId::transpose && x.operand(0).is(OpId::broadcast));
  });
  if (lead == operands.end()) return {};
  const bool all_follow = std::ranges::all_of(operands, [&](Value x) {
    if (splat_of(x)) return true;
    if (op == OpId::transpose) return x.is(OpId::broadcast) || (x.is(op) && order_of(x) == order_of(*lead));
    return x.is(op) && x.operand(0).shape() == lead->operand(0).shape();
  });
  return all_follow ? *lead : Value{};
}

// Computes in the producer's layout. This is what keeps a run of convolutions channels-last.
Replacement sink_transpose(Value root) {
  const Form form = root.form();
  if (form != Form::elementwise && form != Form::reduction && form != Form::concat && form != Form::gather)
    return std::nullopt;
  const Value lead = view_to_sink(root, OpId::transpose);
  if (!lead || (root.is_batched() && order_of(lead)[0] != 0)) return std::nullopt;
  const Axes undo = inverse(order_of(lead));
  Values operands;
  for (const Value x : root.operands())
    operands.push_back(x.is(OpId::transpose) && order_of(x) == order_of(lead) ? x.operand(0)
                                                                              : transpose(x, undo));
  Node node = root.node();
  node.type.shape = permuted(root.shape(), undo);
  node.attributes = renumbered(node.attributes, [&](Index axis) { return order_of(lead)[axis]; });
  return transpose(root.graph().copy(node, operands), order_of(lead));
}

Replacement sink_reshape(Value root) {
  if (root.form() != Form::elementwise) return std::nullopt;
  const Value lead = view_to_sink(root, OpId::reshape);
  if (!lead || only_moves_units(lead)) return std::nullopt;
  const Shape& shape = lead.operand(0).shape();
  Values operands;
  for (const Value x : root.operands())
    operands.push_back(x.is(OpId::reshape) && !splat_of(x) ? x.operand(0) : reshape(x, shape));
  return reshape(with_operands(root, operands, shape), root.shape());
}

}  // namespace

extern const Pass simplify_views{
    "simplify-views",
    "Merges views of a kind and nested concats, moves broadcasts outwards, and slices before computing.",
    &sweep<merge_views, reshape_for_transpose, broadcast_last, slice_pieces, flatten_concat,
           slice_before_computing>};

extern const Pass compute_slices_apart{"compute-slices-apart",
                                       "`f(slice(g(x)), slice(g(x)))` becomes `f(g(slice(x)), g(slice(x)))`.",
                                       &sweep<compute_apart>};
extern const Pass sink_views{"sink-views",
                             "Computes in the producer's layout, and transposes or reshapes afterwards. This "
                             "keeps convolutions channels-last.",
                             &sweep<sink_transpose, sink_reshape>};

}  // namespace ingot::passes
