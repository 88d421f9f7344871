// What a quantised net does between its products, with fewer operations and the same results.
#include <cmath>
#include <deque>

#include "ir/graph/evaluate.hpp"
#include "passes/graph/decoding.hpp"
#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// A cast from floats saturates by itself.
Replacement drop_clamp_before_cast(Value root) {
  Value x;
  Number low, high;
  if (!match(root, is::cast(is::Node{OpId::clamp}(x, is::splat(low), is::splat(high)))) ||
      !is_real(x.dtype()) || !is_integer(root.dtype()) ||
      !range_of(root.dtype()).is_within({low.real(), high.real()}))
    return std::nullopt;
  return cast(x, root.dtype());
}

// The operand of a view, or the one operand of an elementwise node that is no splat.
Value only_source(Value x) {
  if (x.form() != Form::elementwise && x.form() != Form::view) return {};
  Values sources = x.operands();
  std::erase_if(sources, [](Value operand) { return splat_of(operand).has_value(); });
  return sources.size() == 1 && !x.is(OpId::checked) ? sources[0] : Value{};
}

// Evaluates an elementwise node with one source, on each element of `source`.
Tensor applied(Value function, const Tensor& source) {
  std::deque<Tensor> splats;
  std::vector<const Tensor*> operands;
  for (const Value x : function.operands()) {
    const std::optional<Number> number = splat_of(x);
    if (number)
      splats.push_back({{x.dtype(), source.type.shape}, std::vector(source.elements.size(), *number)});
    operands.push_back(number ? &splats.back() : &source);
  }
  Node node = function.node();
  node.type.shape = source.type.shape;
  return evaluate(node, operands, {});
}

// Bytes that are decoded and then quantised again often come back as they were. All 256 are tried.
Replacement drop_round_trip(Value root) {
  constexpr std::size_t longest_trip = 16;
  if (!root.is(OpId::cast) || !is_byte(root.dtype()) || !is_real(root.operand(0).dtype()))
    return std::nullopt;
  Values functions, views;
  Value x = root;
  do {
    (x.form() == Form::view ? views : functions).push_back(x);
    x = only_source(x);
    if (!x || functions.size() + views.size() > longest_trip) return std::nullopt;
  } while (is_real(x.dtype()));
  if (x.dtype() != root.dtype()) return std::nullopt;

  Tensor bytes{{x.dtype(), {256}}};
  for (int bits = 0; bits < 256; ++bits) bytes.elements.push_back(Number::from_integer(bits, x.dtype()));
  Tensor results = bytes;
  std::ranges::reverse(functions);
  for (const Value function : functions) results = applied(function, results);
  return results.elements == bytes.elements ? through_views(x, views) : Replacement();
}

// The position of the one piece that is not padding with −inf, if each window reaches into that piece.
std::optional<Index> padded_piece(Value x, Value window) {
  const std::vector<Window>& windows = window.as<attr::Sliding>().windows;
  if (!x.is(OpId::concat) || x.axis() < 1 || x.axis() > std::ssize(windows) || x.arity() > 3)
    return std::nullopt;
  const Window& along = windows[x.axis() - 1];
  std::optional<Index> inner;
  Index padding = 0;
  for (Index i = 0; i < x.arity(); ++i) {
    const Dim& length = x.operand(i).size(x.axis());
    if (is_splat_of(x.operand(i), -HUGE_VAL) && along.dilation == 1) {
      padding += length.max();
      if (padding < along.size) continue;
    }
    if (inner || length.min() == 0) return std::nullopt;
    inner = i;
    padding = 0;
  }
  return inner;
}

// A decoding with a positive scale keeps the order of its codes, so the largest code gives the largest value.
Replacement pool_codes(Value root, const Readers& readers) {
  if (!root.is(OpId::max) || root.dtype() != DType::f32 || !readers.single(root.operand(0)))
    return std::nullopt;
  const Value window = root.operand(0);
  Value x = window;
  std::vector<std::pair<Value, Index>> paddings;
  if (window.is(OpId::window)) {
    const Index axes = std::ssize(window.as<attr::Sliding>().windows);
    for (Index axis = 1 + axes; axis <= 2 * axes; ++axis) {
      if (root.size(axis) != 1) return std::nullopt;
    }
    x = window.operand(0);
    while (const std::optional<Index> inner = padded_piece(x, window)) {
      if (std::ranges::any_of(paddings, [&](const auto& outer) { return outer.first.axis() == x.axis(); }))
        return std::nullopt;
      paddings.emplace_back(x, *inner);
      x = x.operand(*inner);
    }
  }
  std::optional<Decoding> found = count(x.shape()).min() == 0 ? std::nullopt : decoding_of(x);
  const auto is_one_number = [](const std::optional<Repeated>& part, Range allowed) {
    return !part || (count(part->values.shape()) == 1 && splat_of(part->values) &&
                     range_of(part->values).is_within(allowed));
  };
  constexpr double largest = std::numeric_limits<float>::max();
  if (!found || !is_integer(found->codes.dtype()) || !is_one_number(found->zero, {-largest, largest}) ||
      !is_one_number(found->scale, {std::numeric_limits<float>::min(), largest}))
    return std::nullopt;

  Value codes = found->codes;
  const Literal lowest = Literal::of(range_of(codes.dtype()).low);
  std::ranges::reverse(paddings);
  for (const auto& [padded, inner] : paddings) {
    Values pieces = padded.operands();
    for (Value& piece : pieces) piece = splat(root.graph(), {codes.dtype(), piece.shape()}, lowest);
    pieces[inner] = codes;
    codes = concat(pieces, padded.axis());
  }
  if (window.is(OpId::window)) codes = through_views(codes, {window});
  for (std::optional<Repeated>* part : {&found->zero, &found->scale}) {
    if (*part) *part = {reshape((*part)->values, Shape(root.rank(), 1))};
  }
  return decode({reduce(OpId::max, codes, root.axes()), found->zero, found->scale}, DType::f32);
}

Replacement as_one_op(Value root) {
  Value rounded, x;
  Number scale, zero;
  if (!match(root, is::cast(rounded)) || !is_byte(root.dtype()) || rounded.dtype() != DType::f32)
    return std::nullopt;
  if (Value inner; match(rounded, is::add(inner, is::splat(zero)))) rounded = inner;
  if (!match(rounded, is::Node{OpId::round}(is::div(x, is::splat(scale)))) || splat_of(x) ||
      !Range{scale.real(), scale.real()}.is_within({0x1p-60, 0x1p60}) ||
      zero.real() != std::floor(zero.real()) ||
      !Range{zero.real(), zero.real()}.is_within(range_of(root.dtype())))
    return std::nullopt;
  const Value step = full_like(x, scale.real());
  return root.graph().add(OpId::quantise, {x, step, full_like(x, zero.real())}, root.type());
}

}  // namespace

extern const Pass fuse_quantising{
    "fuse-quantising",
    "`cast(round(x / scale) + zero)` to bytes becomes one op, which is exact without dividing.",
    &sweep<as_one_op>};
extern const Pass simplify_quantising{"simplify-quantising",
                                      "Drops a clamp before a cast that saturates alike, and a way through "
                                      "floats that changes no byte. Takes a "
                                      "maximum before it decodes.",
                                      &sweep<drop_clamp_before_cast, drop_round_trip, pool_codes>};

}  // namespace ingot::passes
