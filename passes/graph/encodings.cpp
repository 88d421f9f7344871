// Whatever decides a weight's integer is computed exactly, or rounded once. So the evaluator and every CPU
// choose the same integers, although they sum in different orders and precisions.
#include "passes/graph/encodings.hpp"

#include <cmath>

#include "ingot/kernel_sizes.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// Groups are shaped [rows, groups, weights_per_scale].
constexpr Index within_group = 2;

// Like `checked`, but the message names no node, so that all entries that use a matrix have the same nodes
// for it.
Value refused_unless(Value ok, Value x, std::string fault) {
  return elementwise(OpId::checked, {ok, x}, attr::Check{std::move(fault)});
}

// Infinities and NaN stay what they are. A finite weight must not become infinite.
Value through_narrow_float(Value weights, DType dtype, std::string_view name) {
  const bool is_f16 = dtype == DType::f16;
  const double least_overflow = is_f16 ? 65520 : 0x1.FFp127;
  const Value size = abs(weights);
  const Value overflows = (size >= least_overflow) & (size < HUGE_VAL);
  const std::string fault = fmt::format("'{}' has a weight that is too large for --weights {}; {}", name,
                                        name_of(dtype), is_f16 ? "use bf16" : "keep the weights in f32");
  return cast(cast(refused_unless(~overflows, weights, fault), dtype), DType::f32);
}

// Each group's peak: its weight of the largest magnitude, with its sign. The peak is mapped to the lowest
// integer, which has no positive counterpart, so no integer is wasted. A group whose scale would be denormal
// gets a peak of 1, and so rounds to zeros.
Value peaks_of(Value groups, const std::string& fault) {
  const Value high = reduce(OpId::max, groups, {within_group});
  const Value low = reduce(OpId::min, groups, {within_group});
  const Value peak = where(high > -low, high, low);
  return refused_unless(abs(peak) < HUGE_VAL, where(abs(peak) < 0x1p-100, 1, peak), fault);
}

Value nearest_integer(Value x) { return elementwise(OpId::round, {x}); }

struct ScaledIntegers {
  Value integers;
  Value scale;
};

ScaledIntegers as_bytes(Value groups, Value peak) {
  const Value scale = peak * (1.0 / INT8_MIN);
  return {cast(clamp(nearest_integer(groups / scale), INT8_MIN, INT8_MAX), DType::i8), scale};
}

// Two whole numbers from -8 to 7 to a byte, in the order in which `nibbles` gives them back.
Value packed_in_pairs(Value levels) {
  const Value pairs = reshape(levels, {levels.size(0), levels.size(1), levels.size(2) / 2, 2});
  const Value low = slice(pairs, 3, 0, 1);
  return squeeze(slice(pairs, 3, 1, 1) * 16 + where(low < 0, low + 16, low), {3});
}

// With 16 levels it pays to search. Each group tries its peak a little short of the lowest level, on it and
// beyond it, gives each try its scale by least squares, and keeps the one with the least error.
ScaledIntegers as_nibbles(Value groups, Value peak) {
  // The search is on whole numbers up to this, whose sums f32 holds exactly.
  constexpr double fine_steps = 2048;
  const Value unit = peak * (-1 / fine_steps);
  const Value fine = nearest_integer(groups / unit);
  const auto levels_at = [&](Operand step) { return clamp(nearest_integer(fine * step), -8, 7); };

  Value best_step, best_scale, best_fit;
  for (const double peak_level : {8.0, 7.25, 8.75}) {
    const double step = peak_level / fine_steps;
    const Value levels = levels_at(step);
    const Value overlap = sum(levels * fine, {within_group});
    const Value scale = overlap / binary(OpId::maximum, sum(square(levels), {within_group}), 1);
    const Value fit = overlap * scale;  // the sum of the weights' squares, less that of the errors'
    const Value is_better = best_fit ? fit > best_fit : Value{};
    const auto keep_better = [&](Value& best, Value own) { best = best ? where(is_better, own, best) : own; };
    keep_better(best_step, full_like(scale, step));
    keep_better(best_scale, scale);
    keep_better(best_fit, fit);
  }
  return {nibbles(packed_in_pairs(cast(levels_at(best_step), DType::i8))), best_scale * unit};
}

Value through_integers(Value weights, Index axis, Encoding encoding, std::string_view name) {
  const Index last = weights.rank() - 1;
  const Value lines = move_axis(weights, axis, last);
  const Index depth = lines.size(last).fixed();
  const Index rows = count(lines.shape()).fixed() / depth;
  const Index padded = kernel_sizes::rounded_up(depth, weights_per_scale);
  const Value groups = reshape(pad(reshape(lines, {rows, depth}), 1, 0, padded - depth),
                               {rows, padded / weights_per_scale, weights_per_scale});

  const Value peak = peaks_of(
      groups,
      fmt::format("'{}' has a weight that is NaN or infinite, which --weights {} cannot hold; use bf16", name,
                  name_of(encoding)));
  const auto [integers, scale] = encoding == Encoding::i8 ? as_bytes(groups, peak) : as_nibbles(groups, peak);

  const Value decoded = reshape(cast(integers, DType::f32) * scale, {rows, padded});
  return move_axis(reshape(slice(decoded, 1, 0, depth), lines.shape()), last, axis);
}

}  // namespace

Value through_encoding(Value weights, Index axis, Encoding encoding, std::string_view name) {
  if (has_scales(encoding)) return through_integers(weights, axis, encoding, name);
  return through_narrow_float(weights, encoding == Encoding::f16 ? DType::f16 : DType::bf16, name);
}

Index encoded_bytes(const Shape& shape, Index axis, Encoding encoding) {
  if (!has_scales(encoding)) return count(shape).fixed() * element_bytes(DType::f16);
  const Index padded = kernel_sizes::rounded_up(shape[axis].fixed(), weights_per_scale);
  const Index weights = count(with_size(shape, axis, padded)).fixed();
  return weights / (encoding == Encoding::i4 ? 2 : 1) +
         weights / weights_per_scale * element_bytes(DType::f32);
}

}  // namespace ingot::passes
