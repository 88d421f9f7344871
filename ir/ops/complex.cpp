// A complex value is a pair of real ones from the start, so nothing after the reader knows of it. The real
// gradients of the two parts are exactly PyTorch's convention for the complex one.
#include <cmath>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value make_complex(Value re, Value im) {
  const Shape shape = broadcast_shape({re, im});
  const DType dtype = re.dtype() == DType::f32 ? DType::c64 : DType::c128;
  return re.graph().add(OpId::complex, {broadcast(re, shape), broadcast(im, shape)}, {dtype, shape});
}

Value real_part(Value z) { return is_complex(z.dtype()) ? z.operand(0) : z; }
Value imaginary_part(Value z) { return is_complex(z.dtype()) ? z.operand(1) : full_like(z, 0); }

Value complex_product(Value a, Value b, Value (*multiply)(Value, Value)) {
  const Values products{multiply(real_part(a), real_part(b)), multiply(imaginary_part(a), imaginary_part(b)),
                        multiply(real_part(a), imaginary_part(b)), multiply(imaginary_part(a), real_part(b))};
  const Value re = products[0] - products[1];
  return make_complex(re, products[2] + products[3]);
}

Value complex_product(Value a, Value b) {
  return complex_product(a, b, [](Value x, Value y) { return x * y; });
}

Value complex_quotient(Value a, Value b) {
  // Scaling by the larger part keeps the squares from overflowing.
  const Value scale = stop_gradient(elementwise(OpId::maximum, {abs(real_part(b)), abs(imaginary_part(b))}));
  const Value re = real_part(b) / scale;
  const Value im = imaginary_part(b) / scale;
  const Value norm = re * real_part(b) + im * imaginary_part(b);
  const Value product = complex_product(a, make_complex(re, -im));
  const Value quotient_re = real_part(product) / norm;
  return make_complex(quotient_re, imaginary_part(product) / norm);
}

Value to_stored(Value x) {
  if (!is_complex(x.dtype())) return x;
  return concat({unsqueeze(real_part(x), x.rank()), unsqueeze(imaginary_part(x), x.rank())}, x.rank());
}

Value from_stored(Value stored, DType dtype) {
  if (!is_complex(dtype)) return stored;
  const Index last = stored.rank() - 1;
  const Value re = squeeze(slice(stored, last, 0, 1), {last});
  return make_complex(re, squeeze(slice(stored, last, 1, 1), {last}));
}

namespace {

Value magnitude(Value re, Value im) { return elementwise(OpId::hypot, {re, im}); }

}  // namespace

Value complex_exp(Call& call) {
  const Value size = exp(real_part(call[0]));
  const Value re = size * cos(imaginary_part(call[0]));
  return make_complex(re, size * sin(imaginary_part(call[0])));
}

Value complex_log(Call& call) {
  const Value re = real_part(call[0]), im = imaginary_part(call[0]);
  const Value size = log(magnitude(re, im));
  return make_complex(size, elementwise(OpId::atan2, {im, re}));
}

// Near 0, |1 + z|² − 1 is computed directly, for accuracy. Far from 0 that square could overflow.
Value complex_log1p(Call& call) {
  const Value re = real_part(call[0]), im = imaginary_part(call[0]);
  const Value is_near = magnitude(re, im) < 0.5;
  const Value a = where(is_near, re, 0), b = where(is_near, im, 0);
  const Value excess = a * (a + 2);
  const Value near = elementwise(OpId::log1p, {excess + square(b)}) * 0.5;
  const Value size = where(is_near, near, log(magnitude(re + 1, im)));
  return make_complex(size, elementwise(OpId::atan2, {im, re + 1}));
}

// The root's larger part comes from a sum without cancellation, and the smaller part from the larger. Signs
// are chosen by `where`, as `abs` would lose the gradients on the axes.
Value complex_sqrt(Call& call) {
  const Value re = real_part(call[0]), im = imaginary_part(call[0]);
  const Value is_right = re >= 0;
  const Value half = magnitude(re, im) * 0.5;
  const Value larger = sqrt(half + where(is_right, re, -re) * 0.5);
  const Value smaller = im / where(equal(larger, 0), 1, larger * 2);
  const Value is_below = im < 0;
  const Value side = where(is_below | (1 / stop_gradient(im) < 0), full_like(im, -1), 1);  // -0 counts too
  const Value root = where(is_right, larger, smaller * side);
  return make_complex(root, where(is_right, smaller, larger * side));
}

Value complex_rsqrt(Call& call) {
  const Value root = complex_sqrt(call), size = magnitude(real_part(call[0]), imaginary_part(call[0]));
  const Value re = real_part(root) / size;
  return make_complex(re, -imaginary_part(root) / size);
}

// From the real tanh and tan, which never overflow.
Value complex_tanh(Call& call) {
  const Value a = elementwise(OpId::tanh, {real_part(call[0])});
  const Value b = elementwise(OpId::tan, {imaginary_part(call[0])});
  const Value divisor = 1 + square(a * b);
  const Value re = a * (1 + square(b)) / divisor;
  return make_complex(re, b * (1 - square(a)) / divisor);
}

std::vector<Op> complex_ops() {
  return {
      {.name = "complex",
       .summary = "re + i·im.",
       .arguments = {{"re"}, {"im"}},
       .build = [](Call& c) { return make_complex(c[0], c[1]); },
       .node = {OpId::complex}},
      {.name = "real",
       .summary = "The real part.",
       .arguments = {{"z"}},
       .accepts = inexact,
       .build = [](Call& c) { return real_part(c[0]); }},
      {.name = "imag",
       .summary = "The imaginary part.",
       .arguments = {{"z"}},
       .accepts = inexact,
       .build = [](Call& c) { return imaginary_part(c[0]); }},
      {.name = "conj",
       .summary = "The complex conjugate.",
       .arguments = {{"z"}},
       .accepts = inexact,
       .build = [](Call& c) { return c[0]; },
       .build_complex = [](Call& c) { return make_complex(real_part(c[0]), -imaginary_part(c[0])); }},
      {.name = "hypot",
       .node = {OpId::hypot, Form::elementwise},
       .costly = true,
       .on_reals = [](Reals x) { return std::hypot(x[0], x[1]); },
       .gradient =
           [](P p) {
             const Value length = where(equal(p.result, 0), 1, p.result);
             return p.upstream * (p.result.operand(p.operand) / length);
           }},
  };
}

}  // namespace ingot::ir
