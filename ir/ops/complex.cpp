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

Value complex_quotient(Value a, Value b) {
  // Scaling by the larger part keeps the squares from overflowing.
  const Value scale = stop_gradient(elementwise(OpId::maximum, {abs(real_part(b)), abs(imaginary_part(b))}));
  const Value re = real_part(b) / scale;
  const Value im = imaginary_part(b) / scale;
  const Value norm = re * real_part(b) + im * imaginary_part(b);
  const Value product = complex_product(a, make_complex(re, -im), [](Value x, Value y) { return x * y; });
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
