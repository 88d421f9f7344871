// A product of two quantised tensors becomes one of their bytes, in the form that dot instructions take. With
// sums that wrap, Σ(a − p)(b − q) = Σab − p·Σ(b − q) − q·Σa holds exactly, and `prepare` sums the weights.
#include <numeric>

#include "passes/cpu/target.hpp"
#include "passes/graph/decoding.hpp"
#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

constexpr Index bytes_in_lane = 4;

// A quantised operand, whose zero and scale are the same for all terms of a sum.
struct Factor {
  Value bytes;
  Value zero{};  // `zero` and `scale` broadcast to the bytes
  Value scale{};
};

std::optional<Factor> factor_of(Value x, const Axes& depth) {
  if (is_byte(x.dtype())) return Factor{x};
  const std::optional<Decoding> found =
      x.dtype() == DType::f32 || x.dtype() == DType::i32 ? decoding_of(x) : std::nullopt;
  if (!found || !is_byte(found->codes.dtype()) || (is_real(x.dtype()) && !found->has_zero_among_codes()))
    return std::nullopt;
  const auto& [codes, zero, scale, nibbles] = *found;
  if ((zero && !zero->is_constant_along(depth)) || (scale && !scale->is_constant_along(depth)))
    return std::nullopt;
  return Factor{codes, zero ? zero->spelled_out(x.shape(), DType::i32) : Value{},
                scale ? scale->spelled_out(x.shape(), DType::f32) : Value{}};
}

// Applies an elementwise function under x's views and concats, so that a window is never copied.
Value under_views(Value x, const std::function<Value(Value)>& function, int depth = 32) {
  if (depth == 0 || (x.form() != Form::view && !x.is(OpId::concat))) return function(x);
  Values operands = x.operands();
  for (Value& operand : operands) operand = under_views(operand, function, depth - 1);
  Node node = x.node();
  node.type.dtype = operands[0].dtype();
  return x.graph().copy(node, operands);
}

// The same numbers, from bytes of the other signedness. Unless all bytes fit both dtypes, they and the zero
// move by 128.
Factor with_other_sign(Factor x) {
  const bool is_signed = x.bytes.dtype() == DType::i8;
  const DType other = is_signed ? DType::u8 : DType::i8;
  const double shift = range_of(x.bytes).is_within({0, INT8_MAX}) ? 0 : is_signed ? 128 : -128;
  x.bytes = under_views(x.bytes, [&](Value y) { return cast(y, other) + shift; });
  if (shift == 0) return x;
  x.zero = x.zero ? x.zero + shift : splat(x.bytes.graph(), {DType::i32}, Literal::of(shift));
  return x;
}

// Terms that are appended to one axis of the depth. Their weights are zero, so the sums do not change.
struct Lengthening {
  Index axis = 0;
  Index more = 0;
};

// The `window` node behind x, if the depth ends in that window's last axis of taps and its channels.
Value window_in(Value x, const Axes& depth) {
  const Value window = kernels::without_aliases(x);
  const Index taps = window.rank() - 2;
  if (!window.is(OpId::window) || x.rank() < window.rank() || !contains(depth, taps) ||
      !std::equal(x.shape().begin(), x.shape().begin() + taps + 1, window.shape().begin()))
    return {};
  return window.size(-1) == (depth.back() == taps ? 1 : x.size(depth.back())) ? window : Value{};
}

// The fewest further terms that make each contiguous run of the depth fill whole lanes. A window's run goes
// on into its next tap, so a window may get more taps instead of more channels.
Lengthening to_whole_lanes(Value a, Value b, const Axes& depth) {
  if (!a.size(depth.back()).is_fixed()) return {};
  const Index line = a.size(depth.back()).fixed();
  const Lengthening of_line{depth.back(), kernel_sizes::rounded_up(line, bytes_in_lane) - line};
  const Value window = window_in(a, depth) ? window_in(a, depth) : window_in(b, depth);
  if (!window || window.size(-1) == 1 || window.as<attr::Sliding>().windows.back().dilation != 1)
    return of_line;
  const Index taps = window.size(-2).fixed();
  const Index more = kernel_sizes::rounded_up(taps, bytes_in_lane / std::gcd(line, bytes_in_lane)) - taps;
  return more * line < of_line.more * taps ? Lengthening{window.rank() - 2, more} : of_line;
}

// A window is never copied: its picture grows instead.
Value lengthened(Value x, const Axes& depth, Lengthening by) {
  if (by.more == 0) return x;
  const Value window = window_in(x, depth);
  if (!window) return pad(x, by.axis, 0, by.more);
  const Value picture = window.operand(0);
  const bool adds_taps = by.axis == window.rank() - 2;
  Node node = window.node();
  Window& last = std::get<attr::Sliding>(node.attributes).windows.back();
  if (adds_taps) last.size += by.more;
  node.type.shape[adds_taps ? by.axis : window.rank() - 1] = x.size(by.axis) + by.more;
  const Value larger = adds_taps ? pad(picture, picture.rank() - 2, 0, by.more * last.dilation)
                                 : pad(picture, picture.rank() - 1, 0, by.more);
  return reshape(x.graph().copy(node, {larger}), with_size(x.shape(), by.axis, x.size(by.axis) + by.more));
}

// Whether each byte of one operand meets enough of the other's to repay a pass over it.
bool repays_preparing(Value product, const Target& target) {
  const Index column = innermost_axis(product.shape());
  return column >= 0 && product.size(column).max() >= target.columns_to_prepare_bytes &&
         (product.operand(0).size(column) == 1 || product.operand(1).size(column) == 1);
}

// If either factor is the weights, it is `b`.
Value integer_product(Factor a, Factor b, Value like, const Target& target) {
  const Axes& depth = like.axes();
  const bool prepares = repays_preparing(like, target);
  // Dot instructions take one signed and one unsigned operand. A new zero in `b` would need the sums of `a`.
  if (prepares && a.bytes.dtype() == b.bytes.dtype()) {
    Factor& changed = b.zero ? b : a;
    changed = with_other_sign(changed);
  }
  const Lengthening missing = prepares ? to_whole_lanes(a.bytes, b.bytes, depth) : Lengthening{};
  const Value left = lengthened(a.bytes, depth, missing);
  const Value right = lengthened(b.bytes, depth, missing);

  // An epilogue can read only what comes before its product.
  Values excess;
  if (b.zero && range_of(b.zero) == Range{0, 0}) b.zero = {};
  if (a.zero)
    excess.push_back(a.zero *
                     sum(b.zero ? cast(b.bytes, DType::i32) - b.zero : cast(b.bytes, DType::i32), depth));
  if (b.zero) excess.push_back(b.zero * sum(cast(a.bytes, DType::i32), depth));
  Value total = contract(left, right, depth, DType::i32);
  for (const Value part : excess) total = total - part;
  return total;
}

Replacement multiply_bytes(Value root, const Readers& /*readers*/, const Target& target) {
  if (!root.is(OpId::contract) || root.axes().empty() ||
      (root.dtype() != DType::f32 && root.dtype() != DType::i32))
    return std::nullopt;
  const Shape depth = permuted(root.operand(0).shape(), root.axes());
  constexpr Index exact_terms = INT32_MAX / (255 * 255);
  if (depth != permuted(root.operand(1).shape(), root.axes()) ||
      (is_real(root.dtype()) && count(depth).max() > exact_terms))
    return std::nullopt;
  std::optional<Factor> a = factor_of(root.operand(0), root.axes());
  std::optional<Factor> b = a ? factor_of(root.operand(1), root.axes()) : std::nullopt;
  if (!a || !b) return std::nullopt;

  const bool is_plain = a->bytes == root.operand(0) && b->bytes == root.operand(1);
  const bool suits_instructions =
      a->bytes.dtype() != b->bytes.dtype() && to_whole_lanes(a->bytes, b->bytes, root.axes()).more == 0;
  if (is_plain && (suits_instructions || !repays_preparing(root, target))) return std::nullopt;
  if (is_weight(a->bytes)) std::swap(a, b);
  const Value scale = a->scale && b->scale ? a->scale * b->scale : a->scale ? a->scale : b->scale;
  const Value total = cast(integer_product(*a, *b, root, target), root.dtype());
  return scale ? total * scale : total;
}

}  // namespace

extern const Pass use_byte_products{
    "use-byte-products",
    "A product of two quantised tensors runs on their bytes. Zero points and scales go into its epilogue.",
    &sweep_for_target<multiply_bytes>};

}  // namespace ingot::passes
