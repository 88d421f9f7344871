// The strided kernels with each operation of their functions: docs/strided-kernels.md.
#include "ingot/strided.hpp"

#include <complex>

#include "check.hpp"

namespace {

namespace strided = ingot::strided;
using strided::View;

template <class Out, class In, class Function>
Out zipped(In a, In b, Function function) {
  Out result{};
  strided::zip_into(View(&result, {1}), View(&a, {1}), View(&b, {1}), function).or_exit();
  return result;
}

void use_views() {
  float x[6] = {1, 2, 3, 4, 5, 6}, bias[3] = {-2, 0, 2}, pair[2], turned[6];
  const View matrix(x, {2, 3});
  CHECK(strided::zip_into(matrix, matrix, View(bias, {3}),
                          [](auto a, auto b) { return strided::relu(a + b); }));
  CHECK(strided::reduce_into(View(pair, {2, 1}), matrix, strided::sum) && are_near(pair, {7, 15}));
  CHECK(strided::reduce_into(View(pair, {2, 1}), matrix, strided::max, {2}) && are_near(pair, {5, 8}));
  CHECK(strided::reduce_into(View(bias, {3}), matrix, strided::min) && are_near(bias, {0, 2, 5}));
  const auto same = [](auto a) { return a; };
  CHECK(strided::map_into(View(turned, {2, 3}), View(x + 2, {2, 3}, {3, -1}), same));
  CHECK(are_near(turned, {5, 2, 0, 8, 5, 2}));
  CHECK(!strided::map_into(View(x, {3}), View(x + 1, {3}), same));
}

// Each kernel takes long to build, so one holds all the operations, and its second operand picks a result.
#define PICK(value, wanted) results[count] = (value), answers[count++] = (wanted)

void use_floats() {
  constexpr float p = 0.6F, q = -1.7F;
  std::array<float, 48> answers{};
  int count = 0, pick = 0;
  const auto function = [&](auto a, auto b) {
    std::array<decltype(a), 48> results{};
    count = 0;
#define AS_IN_STD(name, operand, number) PICK(strided::name(operand), std::name(number))
    AS_IN_STD(abs, b, q), AS_IN_STD(sqrt, a, p), AS_IN_STD(exp, a, p), AS_IN_STD(exp2, a, p);
    AS_IN_STD(expm1, a, p), AS_IN_STD(log, a, p), AS_IN_STD(log2, a, p), AS_IN_STD(log1p, a, p);
    AS_IN_STD(sin, a, p), AS_IN_STD(cos, a, p), AS_IN_STD(tan, a, p), AS_IN_STD(sinh, a, p);
    AS_IN_STD(cosh, a, p), AS_IN_STD(tanh, a, p), AS_IN_STD(asin, a, p), AS_IN_STD(acos, a, p);
    AS_IN_STD(atan, a, p), AS_IN_STD(asinh, a, p), AS_IN_STD(acosh, a - b, p - q), AS_IN_STD(atanh, a, p);
    AS_IN_STD(erf, a, p), AS_IN_STD(floor, b, q), AS_IN_STD(ceil, a, p), AS_IN_STD(trunc, b, q);
    AS_IN_STD(round, b, q);
    PICK(strided::pow(a, b), std::pow(p, q));
    PICK(strided::hypot(a, b), std::hypot(p, q));
    PICK(strided::atan2(a, b), std::atan2(p, q));
    PICK(strided::rem(b, a), std::fmod(q, p));
    PICK(strided::rsqrt(a), 1 / std::sqrt(p));
    PICK(strided::sigmoid(a), 1 / (1 + std::exp(-p)));
    PICK(strided::softplus(a), std::log1p(std::exp(p)));
    PICK(strided::sign(b), -1);
    PICK(strided::maximum(a, b), p);
    PICK(strided::minimum(a, b), q);
    PICK(strided::clamp(b, -1.0F, 1.0F), -1);
    PICK(strided::fma(a, b, a), p * q + p);
    PICK(a * b / (a + 2.0F), p * q / (p + 2));
    PICK(strided::where((a > b) & !(a <= b) & ((a < b) | (a >= b)) & ((a == b) != (a != b)), a, b), p);
    return results[pick];
  };
  do {
    const auto result = zipped<float>(p, q, function);
    CHECK(is_near(result, answers[pick]));
  } while (++pick < count);
}

void use_integers_and_complex_numbers() {
  CHECK(zipped<float>(22, 3, [](auto a, auto b) {
          const auto shifted = strided::shift_left(a, b) + strided::shift_right(a, b);
          return strided::cast<float>(shifted * strided::bit_and(a, b) +
                                      strided::bit_or(a, b) * strided::bit_xor(a, b));
        }) == (176 + 2) * 2 + 23 * 21);

  using Complex = std::complex<float>;
  const Complex p{1, 2}, q{3, -4};
  const auto found = zipped<Complex>(p, q, [](auto a, auto b) {
    a.imag = a.imag + strided::abs(b) * b.real;
    return strided::where(a != b, strided::conj(a) * strided::exp(b) / (a - b) + a, b);
  });
  const Complex r{1, 17}, wanted = std::conj(r) * std::exp(q) / (r - q) + r;
  CHECK(is_near(found.real(), wanted.real()) && is_near(found.imag(), wanted.imag()));
}

}  // namespace

int main() {
  use_views();
  use_floats();
  use_integers_and_complex_numbers();
}
