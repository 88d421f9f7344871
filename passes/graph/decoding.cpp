#include "passes/graph/decoding.hpp"

#include <cmath>
#include <set>

#include "ir/graph/match.hpp"
#include "ir/ops/op.hpp"
#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

constexpr int longest_chain = 32;  // of views; the limit keeps a sweep linear

// The last step of a decoding that may still be looked for.
enum class Step : std::uint8_t { cast, zero, scale };

bool is_whole(Value x) {
  x = without_views(x);
  if (is_integer(x.dtype())) return true;
  return x.is(OpId::constant) && std::ranges::all_of(x.as<attr::Constant>().elements, [](Number number) {
           return std::trunc(number.real()) == number.real();
         });
}

// The bytes keep the order of their two codes through these views only.
std::optional<Repeated> viewed_bytes(const std::optional<Repeated>& bytes, Value view) {
  const bool keeps_order =
      view.is(OpId::reshape, OpId::transpose) || (view.is(OpId::slice) && view.as<attr::Slice>().step == 1);
  return bytes && keeps_order ? viewed(*bytes, view) : std::nullopt;
}

std::optional<Repeated> bytes_of(Value codes, int depth) {
  if (codes.is(OpId::nibbles)) {
    Repeated bytes{codes.operand(0)};
    bytes.runs.back() = 2;
    return bytes;
  }
  if (depth == 0 || codes.form() != Form::view) return std::nullopt;
  return viewed_bytes(bytes_of(codes.operand(0), depth - 1), codes);
}

std::optional<Decoding> viewed(Decoding x, Value view) {
  for (std::optional<Repeated>* part : {&x.zero, &x.scale}) {
    if (!*part) continue;
    *part = viewed(**part, view);
    if (!*part) return std::nullopt;
  }
  x.bytes = viewed_bytes(x.bytes, view);
  x.codes = through_views(x.codes, {view});
  return x;
}

// Moves padding from the decoded values to the codes, which are padded with the code that stands for zero.
std::optional<Decoding> padded(Decoding x, Value whole, Value inner) {
  const Index axis = whole.axis();
  if (!x.has_zero_among_codes() || (x.zero && !x.zero->is_constant_along(axis)) ||
      (x.scale && !x.scale->is_constant_along(axis)))
    return std::nullopt;
  const DType dtype = x.codes.dtype();
  const Value border =
      x.zero ? x.zero->spelled_out(inner.shape(), dtype) : splat(whole.graph(), {dtype}, Number{});
  Values pieces;
  for (const Value piece : whole.operands())
    pieces.push_back(piece == inner ? x.codes : broadcast(border, piece.shape()));
  return Decoding{concat(pieces, axis), x.zero, x.scale};
}

std::optional<Decoding> find_decoding(Value x, Step last, int depth) {
  if (depth == 0) return std::nullopt;
  const auto within = [&](Value inner, Step step) { return find_decoding(inner, step, depth - 1); };
  std::optional<Decoding> found;
  if (x.form() == Form::view) return (found = within(x.operand(0), last)) ? viewed(*found, x) : found;
  if (x.is(OpId::concat)) {
    Values inner = x.operands();
    std::erase_if(inner, [](Value piece) { return is_splat_of(piece, 0); });
    return inner.size() == 1 && (found = within(inner[0], last)) ? padded(*found, x, inner[0]) : found;
  }
  if (Value codes; match(x, is::cast(codes))) {
    const DType dtype = codes.dtype();
    if (element_bytes(dtype) < 4 && (is_integer(dtype) || (is_narrow_float(dtype) && is_real(x.dtype()))))
      return Decoding{.codes = codes, .bytes = bytes_of(codes, depth)};
    // A code less its zero is so small that it is the same in i32 and in floats.
    if (dtype == DType::i32) found = within(codes, std::min(last, Step::zero));
    return found && found->has_zero_among_codes() ? found : std::nullopt;
  }
  if (x.is(OpId::sub) && last >= Step::zero) {
    found = within(x.operand(0), Step::cast);
    if (found) found->zero = as_repeated(x.operand(1));
  }
  if (!x.is(OpId::mul) || last < Step::scale || !is_real(x.dtype())) return found;
  // Either factor may be a cast, and then the scale is the one that repeats.
  const Index side = count(as_repeated(x.operand(0)).values.shape()) == count(x.shape()) ? 0 : 1;
  found = within(x.operand(side), Step::zero);
  if (found) found->scale = as_repeated(x.operand(1 - side));
  return found;
}

}  // namespace

bool Decoding::has_zero_among_codes() const {
  return !zero || (is_integer(codes.dtype()) && is_whole(zero->values) &&
                   range_of(zero->values).is_within(range_of(codes.dtype())));
}

Value Decoding::bytes_along(Index axis) const {
  const Shape shape = with_size(codes.shape(), axis, codes.size(axis) / 2);
  return bytes && bytes->runs[axis] == 2 && bytes->values.shape() == shape &&
                 shape[axis] * 2 == codes.size(axis)
             ? bytes->values
             : Value{};
}

std::optional<Decoding> decoding_of(Value x) { return find_decoding(x, Step::scale, longest_chain); }

Value decode(const Decoding& x, DType dtype) {
  const Shape& shape = x.codes.shape();
  Value result = cast(x.codes, dtype);
  if (x.zero) result = result - x.zero->spelled_out(shape, dtype);
  return x.scale ? result * x.scale->spelled_out(shape, dtype) : result;
}

bool is_weight(Value x) {
  constexpr std::size_t most_nodes = 256;
  std::set<NodeId> seen{x.id()};
  for (Values pending{x}; !pending.empty();) {
    const Value y = pending.back();
    pending.pop_back();
    const bool is_known =
        y.is_argument(Role::param) || y.is(OpId::constant, OpId::positions) || y.arity() > 0;
    if (!is_known || !y.node().has_fixed_sizes() || y.node().loop != no_node || seen.size() > most_nodes)
      return false;
    for (const Value operand : y.operands()) {
      if (seen.insert(operand.id()).second) pending.push_back(operand);
    }
  }
  return true;
}

}  // namespace ingot::passes
