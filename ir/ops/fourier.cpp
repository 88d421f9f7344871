// Discrete Fourier transforms along the last axis.
//
// The primitives are not scaled. Their last axes are [parts, length], where a complex signal has two parts
// and a real one has one. Their second operand has the roots of unity, so that `prepare` computes those.
#include <complex>
#include <numbers>

#include "ingot/kernel_sizes.hpp"
#include "ir/graph/build.hpp"
#include "ir/ops/call.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

constexpr Index longest_signal = Index{1} << 26;

Value joined_parts(Value z) {
  const Index axis = z.rank() - 1;
  const Value re = unsqueeze(real_part(z), axis);
  return concat({re, unsqueeze(imaginary_part(z), axis)}, axis);
}

Value from_parts(Value parts) {
  const Index axis = parts.rank() - 2;
  const Value re = squeeze(slice(parts, axis, 0, 1), {axis});
  return make_complex(re, squeeze(slice(parts, axis, 1, 1), {axis}));
}

// e^(−2πi·turns), which is computed in f64 and then rounded.
Value rotation(Value turns, DType dtype) {
  const Value angle = turns * (-2 * std::numbers::pi);
  const Value re = cast(cos(angle), dtype);
  return make_complex(re, cast(sin(angle), dtype));
}

// `length` is that of the signal in time.
Value transform(OpId op, Value parts, Index length) {
  Graph& graph = parts.graph();
  const auto with_core = [&](Index rows, Index columns) {
    return joined({parts.shape().begin(), parts.shape().end() - 2}, Shape{rows, columns});
  };
  const Value turns =
      cast(positions(graph, {DType::i32, {length}}), DType::f64) / static_cast<double>(length);
  const Value roots = broadcast(joined_parts(rotation(turns, parts.dtype())), with_core(2, length));
  const Shape shape = with_core(op == OpId::irfft ? 1 : 2, op == OpId::rfft ? length / 2 + 1 : length);
  return graph.add(op, {parts, roots}, {parts.dtype(), shape});
}

bool has_small_factors(Index length) {
  while (length > 1 && kernel_sizes::fourier_radix(length) != 0)
    length /= kernel_sizes::fourier_radix(length);
  return length == 1;
}

Value on_parts(Value z, const std::function<Value(Value)>& change) {
  const Value re = change(real_part(z));
  return make_complex(re, change(imaginary_part(z)));
}

Value conjugate(Value z) { return make_complex(real_part(z), -imaginary_part(z)); }
Value swapped(Value z) { return make_complex(imaginary_part(z), real_part(z)); }

// The first `length` elements, with zeros for those that it lacks.
Value resized(Value z, Index length) {
  const Index axis = z.rank() - 1, own = z.size(-1).fixed();
  return on_parts(
      z, [&](Value x) { return own > length ? slice(x, axis, 0, length) : pad(x, axis, 0, length - own); });
}

Value forward(Value z);
Value backward(Value z) { return swapped(forward(swapped(z))); }

// Bluestein's method: the transform is a convolution with a chirp, which a longer transform computes.
Value by_convolution(Value z) {
  const Index length = z.size(-1).fixed(),
              padded = static_cast<Index>(std::bit_ceil<std::size_t>(2 * length - 1));
  const auto period = static_cast<double>(2 * length);
  const Value k = cast(positions(z.graph(), {DType::i32, {length}}), DType::i64);
  const Value chirp =
      rotation(cast(binary(OpId::rem, k * k, period), DType::f64) / period, part_of(z.dtype()));
  const Value filter = on_parts(conjugate(chirp), [&](Value x) {
    const Value ahead = pad(x, 0, 0, padded - 2 * length + 1);
    return concat({ahead, slice(x, 0, length - 1, length - 1, -1)}, 0) / static_cast<double>(padded);
  });
  const Value response = forward(filter);
  const Value spectrum = forward(resized(complex_product(z, chirp), padded));
  return complex_product(resized(backward(complex_product(spectrum, response)), length), chirp);
}

Value forward(Value z) {
  const Index length = z.size(-1).fixed();
  if (length == 1) return z;
  return has_small_factors(length) ? from_parts(transform(OpId::fft, joined_parts(z), length))
                                   : by_convolution(z);
}

// The real primitives take a complex transform of half the length.
bool has_real_primitive(Index length) { return length % 2 == 0 && has_small_factors(length / 2); }

Index length_of(const Call& call) {
  const Index length = fixed_size(call[0].size(checked_axis(call[0], -1)), "the last axis of a transform");
  if (length < 1 || length > longest_signal)
    fail("{} takes a last axis from 1 to {}, but {}", call.op.name, longest_signal, describe(call[0]));
  return length;
}

Value as_complex(Value x) { return make_complex(real_part(x), imaginary_part(x)); }

Value build_fft(Call& call) {
  length_of(call);
  return forward(as_complex(call[0]));
}

Value build_ifft(Call& call) {
  const double share = 1 / static_cast<double>(length_of(call));
  return on_parts(backward(as_complex(call[0])), [&](Value x) { return x * share; });
}

Value build_rfft(Call& call) {
  const Index length = length_of(call);
  if (!has_real_primitive(length)) return resized(forward(as_complex(call[0])), length / 2 + 1);
  return from_parts(transform(OpId::rfft, unsqueeze(call[0], call[0].rank() - 1), length));
}

// How often each bin of half a spectrum stands in the whole: twice, unless it is its own mirror image.
Value occurrences(Value bins, Index length) {
  const Value k = positions(bins.graph(), {DType::i32, {bins.size(-1)}});
  const Value is_mirrored = k > 0;
  const Index first_half = length - length / 2;
  return cast(is_mirrored & (k < static_cast<double>(first_half)), bins.dtype()) + 1;
}

Value build_irfft(Call& call) {
  length_of(call);
  const Index length = call.size("size", 1);
  if (length > longest_signal) fail("'size' must be at most {}", longest_signal);
  const Value half = resized(as_complex(call[0]), length / 2 + 1);
  const double share = 1 / static_cast<double>(length);
  if (has_real_primitive(length))
    return squeeze(transform(OpId::irfft, joined_parts(half), length), {half.rank() - 1}) * share;
  const Value weighed = on_parts(half, [&](Value x) { return x * occurrences(x, length); });
  return real_part(backward(resized(weighed, length))) * share;
}

using Signal = std::vector<std::complex<double>>;

// Splits the signal by the smallest factor of its length.
Signal spectrum_of(const Signal& x) {
  const std::size_t length = x.size();
  if (length == 1) return x;
  std::size_t factor = 2;
  while (length % factor != 0) ++factor;
  Signal spectrum(length), every_so_many(length / factor);
  for (std::size_t first = 0; first < factor; ++first) {
    for (std::size_t i = 0; i < every_so_many.size(); ++i) every_so_many[i] = x[first + factor * i];
    const Signal part = spectrum_of(every_so_many);
    for (std::size_t k = 0; k < length; ++k) {
      const double turns = static_cast<double>(first * k % length) / static_cast<double>(length);
      spectrum[k] += part[k % part.size()] * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
  }
  return spectrum;
}

Tensor evaluate_transform(const Evaluation& e) {
  const std::size_t length = e[1].type.shape.back().fixed(), given = e[0].type.shape.back().fixed();
  const std::size_t wanted = e.type.shape.back().fixed();
  const bool is_real_in = e[0].type.shape.end()[-2] == 1, is_real_out = e.type.shape.end()[-2] == 1;
  const auto is_own_mirror = [&](std::size_t k) {
    return (is_real_in || is_real_out) && 2 * k % length == 0;
  };
  return evaluate_cores(e, 2, [&](const Cores& x, std::span<Number> result) {
    Signal signal(length);
    for (std::size_t k = 0; k < given; ++k) {
      const std::complex<double> own{x[0][k].real(),
                                     is_real_in || is_own_mirror(k) ? 0 : x[0][given + k].real()};
      signal[k] = is_real_out ? std::conj(own) : own;  // the inverse transform turns the other way
      if (is_real_out) signal[(length - k) % length] = own;
    }
    signal = spectrum_of(signal);
    for (std::size_t k = 0; k < wanted; ++k) {
      result[k] = Number::from_real(signal[k].real(), e.type.dtype);
      if (!is_real_out)
        result[wanted + k] = Number::from_real(is_own_mirror(k) ? 0 : signal[k].imag(), e.type.dtype);
    }
  });
}

bool is_sound_transform(Value x) {
  if (x.arity() != 2 || !x.operand(1).size(-1).is_fixed() || !is_real(x.dtype())) return false;
  const Index length = x.operand(1).size(-1).fixed();
  const auto has_core = [&](Value y, Index parts, Index size) {
    return y.dtype() == x.dtype() && y.size(-2) == parts && y.size(-1) == size;
  };
  if (length < 2 || !has_core(x.operand(1), 2, length)) return false;
  if (x.is(OpId::fft))
    return has_small_factors(length) && has_core(x, 2, length) && has_core(x.operand(0), 2, length);
  const Value signal = x.is(OpId::rfft) ? x.operand(0) : x, bins = x.is(OpId::rfft) ? x : x.operand(0);
  return has_real_primitive(length) && has_core(signal, 1, length) && has_core(bins, 2, length / 2 + 1);
}

// Each transform's transpose is its inverse, but for the bins that half a spectrum leaves out.
Value transform_gradient(P p) {
  const Index length = p.y.size(-1).fixed(), parts = p.x.rank() - 2;
  const auto apply = [&](OpId op, Value x) { return p.x.graph().add(op, {x, p.y}, p.x.type()); };
  if (p.operand == 1) return {};
  if (p.result.is(OpId::fft)) return flip(apply(OpId::fft, flip(p.upstream, parts)), parts);
  if (p.result.is(OpId::rfft)) return apply(OpId::irfft, p.upstream * (1 / occurrences(p.upstream, length)));
  const Value bins = apply(OpId::rfft, p.upstream);
  return bins * occurrences(bins, length);
}

Op transform_op(OpId id, std::string_view name, std::string_view summary, Kinds accepts,
                Value (*build)(Call&), std::vector<AttributeRule> attributes = {}) {
  return {.name = name,
          .summary = summary,
          .attributes = std::move(attributes),
          .accepts = accepts,
          .build = build,
          .node = {id, Form::routine, {}, 2},
          .evaluate = evaluate_transform,
          .is_sound = is_sound_transform,
          .gradient = transform_gradient};
}

}  // namespace

std::vector<Op> fourier_ops() {
  return {
      transform_op(OpId::fft, "fft",
                   "The Fourier transform along the last axis, of any fixed length, as NumPy's.", inexact,
                   build_fft),
      {.name = "ifft", .summary = "The inverse of `fft`.", .accepts = inexact, .build = build_ifft},
      transform_op(OpId::rfft, "rfft", "The first n/2 + 1 elements of the `fft` of a real x.", reals,
                   build_rfft),
      transform_op(OpId::irfft, "irfft",
                   "The real signal of `size` elements whose `rfft` is x, cut or padded to fit.", inexact,
                   build_irfft, {{"size"}}),
  };
}

}  // namespace ingot::ir
