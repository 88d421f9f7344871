// A stream keeps a sliding window's earlier keys and values in rings. Attention's kernel can read them there,
// so that no call puts them in order first.
#include "ir/graph/attention.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// A ring and the block that follows it, both along `axis`.
struct Pieces {
  Value ring, block, start;
  Index axis;
};

// Where an axis of a view's operand lies in the view, if it is left whole.
std::optional<Index> axis_in_view(Value view, Index axis) {
  const Shape& from = view.operand(0).shape();
  if (view.is(OpId::transpose)) return inverse(view.as<attr::Transpose>().order)[axis];
  if (view.is(OpId::broadcast) || (view.is(OpId::slice) && view.axis() != axis)) return axis;
  if (!view.is(OpId::reshape)) return std::nullopt;
  const Dim before = count({from.begin(), from.begin() + axis});
  for (Index own = 0; own < view.rank(); ++own) {
    if (view.size(own) == from[axis] && count({view.shape().begin(), view.shape().begin() + own}) == before)
      return own;
  }
  return std::nullopt;
}

std::optional<Pieces> pieces_of(Value x) {
  if (x.is(OpId::after_ring)) return Pieces{x.operand(0), x.operand(1), x.operand(2), x.axis()};
  std::optional<Pieces> pieces = x.form() == Form::view ? pieces_of(x.operand(0)) : std::nullopt;
  const std::optional<Index> axis = pieces ? axis_in_view(x, pieces->axis) : std::nullopt;
  if (!pieces || !axis) return std::nullopt;
  for (Value* piece : {&pieces->ring, &pieces->block})
    *piece = with_operands(x, {*piece}, with_size(x.shape(), *axis, piece->size(pieces->axis)));
  pieces->axis = *axis;
  return pieces;
}

Replacement attend_to_pieces(Value root) {
  if (!root.is(OpId::attention)) return std::nullopt;
  AttentionOperands x = AttentionOperands::of(root);
  const std::optional<Pieces> keys = x.ring_start ? std::nullopt : pieces_of(x.k);
  const std::optional<Pieces> values = keys ? pieces_of(x.v) : std::nullopt;
  if (!keys || !values || keys->start != values->start || keys->axis != root.rank() - 2 ||
      values->axis != keys->axis || keys->ring.size(-2) != values->ring.size(-2))
    return std::nullopt;
  x = {x.q, keys->block, values->block, x.keep, x.bias, keys->ring, values->ring, keys->start};
  return with_operands(root, x.list(), root.shape());
}

}  // namespace

extern const Pass attend_in_rings{
    "attend-in-rings", "Attention in a stream's sliding window reads earlier keys and values where they lie.",
    &sweep<attend_to_pieces>};

}  // namespace ingot::passes
