// Every operation on Vecs, for every element type, against its scalar definition.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ingot/kernels/library_math.hpp"
#include "ingot/kernels/map.hpp"
#include "ingot/kernels/math_inverse.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace ingot;
using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint8_t;

// Wide enough for any element, exactly, or nearly so where long double is double.
using Number = long double;

// Every type is tested in f32's lanes: i8 then fills part of a register, and f64 takes two.
constexpr int width = rt::lanes<float>;

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::lowest(), Limits::min(), Limits::max(), static_cast<T>(Limits::max() - 1)};
  for (const int64_t whole : {0L, 1L, 2L, 3L, 7L, 31L, 100L, 127L, 128L, 255L, 256L, 32768L, 16777217L,
                              2147483520L, 1L << 31, (1L << 53) + 1}) {
    values.push_back(static_cast<T>(whole));
    values.push_back(static_cast<T>(-whole));
  }
  if constexpr (std::is_floating_point_v<T>) {
    for (const double real : {0.0, 1e-30, 1e-6, 0.49999997, 0.5, 1.5, 2.5, 88.5, 89.2, 127.9, 709.7, 710.2,
                              1023.9, 8388607.5, 0x1p63, 1e30, HUGE_VAL}) {
      values.push_back(static_cast<T>(real));
      values.push_back(static_cast<T>(-real));
    }
    values.push_back(Limits::denorm_min());
    values.push_back(Limits::quiet_NaN());
  }
  return values;
}

template <class T>
struct Operands {
  std::vector<T> a;
  std::vector<T> b;
};

template <class T>
Operands<T> edge_pairs() {
  Operands<T> pairs;
  const std::vector<T> edges = edge_values<T>();
  for (const T a : edges) {
    pairs.a.insert(pairs.a.end(), edges.size(), a);
    pairs.b.insert(pairs.b.end(), edges.begin(), edges.end());
  }
  return pairs;
}

// The edge values, magnitudes across the whole range, and an even spread where activations bend.
template <class T>
Operands<T> real_line() {
  std::vector<T> values = edge_values<T>();
  for (int i = -4000; i <= 4000; ++i) {
    const T magnitude = std::exp2(static_cast<T>(i) / 4001 * std::numeric_limits<T>::max_exponent);
    values.insert(values.end(), {magnitude, -magnitude, static_cast<T>(i / 997.0), static_cast<T>(i / 37.0)});
  }
  return {values, values};
}

// Errors below the smallest normal number do not count, as generated code flushes those.
template <class T>
bool within(Number actual, Number exact, double ulps) {
  if (std::isnan(exact)) return std::isnan(actual);
  if (actual == static_cast<Number>(static_cast<T>(exact))) return true;
  if (ulps == 0 || std::isinf(exact)) return false;
  const Number ulp =
      exact == 0 ? 0 : std::ldexp(Number{std::numeric_limits<T>::epsilon()}, std::ilogb(exact));
  return std::abs(actual - exact) <= ulps * ulp + static_cast<Number>(std::numeric_limits<T>::min());
}

void report(const char* name, Number a, Number b, Number actual, Number exact) {
  FAIL_CHECK(name << "(" << a << ", " << b << ") gave " << actual << ", off " << exact << " by "
                  << actual - exact);
}

template <class T, int W = width, class Vector, class Scalar>
void compare(const char* name, const Operands<T>& operands, Vector vector, Scalar scalar, double ulps = 0) {
  const std::size_t size = operands.a.size();
  for (std::size_t first = 0; first < size; first += W) {
    const int count = static_cast<int>(std::min<std::size_t>(W, size - first));
    const auto result = vector(rt::load_lanes<W, rt::some_lanes>(&operands.a[first], count),
                               rt::load_lanes<W, rt::some_lanes>(&operands.b[first], count));
    for (int lane = 0; lane < count; ++lane) {
      const T a = operands.a[first + lane];
      const T b = operands.b[first + lane];
      if (!within<decltype(result[0])>(result[lane], scalar(a, b), ulps))
        return report(name, a, b, result[lane], scalar(a, b));
    }
  }
  SUCCEED();
}

// `a` and `b` are Vecs in the first expression and scalars in the second.
#define LAMBDA(expression) []([[maybe_unused]] auto a, [[maybe_unused]] auto b) { return expression; }
#define SAME(vector, scalar) compare(#vector, operands, LAMBDA(vector), LAMBDA(scalar))
#define SAME_TRUTH(expression) SAME(rt::cast<int32_t>(expression), expression)
#define CLOSE(name, exact, ulps) \
  compare(                       \
      #name, operands, LAMBDA(rt::name(a)), [](Number a, Number) { return exact; }, ulps)

template <class T>
T nan_or(T a, T b, T otherwise) {
  return std::isnan(a) ? a : std::isnan(b) ? b : otherwise;
}

template <class From, class To>
void check_cast() {
  const Operands<From> operands{edge_values<From>(), edge_values<From>()};
  SAME(rt::cast<To>(a), scalar::cast<To>(a));
  SAME(rt::where(a > From{2}, To{5}, To{6}), a > 2 ? 5 : 6);
  compare<From, rt::lanes<int8_t>>("cast in i8's lanes", operands, LAMBDA(rt::cast<To>(a)),
                                   LAMBDA(scalar::cast<To>(a)));
}

}  // namespace

TEMPLATE_TEST_CASE("comparisons, masks and extremes", "", float, double, int8_t, uint8_t, int16_t, int32_t,
                   int64_t) {
  using T = TestType;
  const Operands<T> operands = edge_pairs<T>();
  SAME_TRUTH(a == b);
  SAME_TRUTH(a != b);
  SAME_TRUTH(a < b);
  SAME_TRUTH(a >= b);
  SAME_TRUTH((T{3} > a) == (b <= T{7}));
  SAME(rt::cast<T>(rt::where(a<b, !rt::cast<bool>(a), rt::cast<int16_t>(b)> int16_t{1})),
       a < b ? a == 0 : scalar::cast<int16_t>(b) > 1);
  SAME(rt::maximum(a, b), nan_or(a, b, std::max(a, b)));
  SAME(rt::minimum(a, b), nan_or(a, b, std::min(a, b)));
  SAME(rt::clamp(a, b, T{7}), nan_or(a, b, std::min(std::max(a, b), T{7})));
  SAME(rt::relu(a), nan_or(a, a, std::max(a, T{0})));
  SAME(rt::sign(a), nan_or(a, a, static_cast<T>((a > 0) - (a != 0 && !(a > 0)))));
}

TEMPLATE_TEST_CASE("casts wrap or saturate, and any mask selects any type", "", float, double, int8_t,
                   uint8_t, int16_t, int32_t, int64_t) {
  check_cast<TestType, float>();
  check_cast<TestType, double>();
  check_cast<TestType, int8_t>();
  check_cast<TestType, uint8_t>();
  check_cast<TestType, int16_t>();
  check_cast<TestType, int32_t>();
  check_cast<TestType, int64_t>();
}

TEMPLATE_TEST_CASE("integer arithmetic wraps and never traps", "", int8_t, uint8_t, int16_t, int32_t,
                   int64_t) {
  using T = TestType;
  const Operands<T> operands = edge_pairs<T>();
  SAME(a + b, scalar::add(a, b));
  SAME(a - b, scalar::sub(a, b));
  SAME(a * b, scalar::mul(a, b));
  SAME(a / b, scalar::div(a, b));
  SAME(a / T{7}, scalar::div(a, T{7}));
  SAME(a / T{0}, 0);
  SAME(a / static_cast<T>(-1), scalar::div(a, static_cast<T>(-1)));
  SAME(rt::rem(a, b), scalar::rem(a, b));
  SAME(rt::abs(a), a > 0 || std::is_unsigned_v<T> ? a : scalar::sub(T{0}, a));
  SAME(rt::shift_left(a, b), scalar::shift_left(a, b));
  SAME(rt::shift_right(a, b), scalar::shift_right(a, b));
}

TEST_CASE("random bits follow the scalar generator") {
  const Operands<int64_t> operands = edge_pairs<int64_t>();
  SAME(rt::random_bits(a, b), scalar::random_bits(a, b));
}

TEMPLATE_TEST_CASE("real arithmetic and rounding are C's", "", float, double) {
  const Operands<TestType> operands = edge_pairs<TestType>();
  SAME(a + b, a + b);
  SAME(a - b, a - b);
  SAME(a * b, a * b);
  SAME(b / -a, b / -a);
  SAME(rt::rem(a, b), std::fmod(a, b));
  SAME(rt::abs(a), std::abs(a));
  SAME(rt::sqrt(a), std::sqrt(a));
  SAME(rt::floor(a), std::floor(a));
  SAME(rt::ceil(a), std::ceil(a));
  SAME(rt::trunc(a), std::trunc(a));
  SAME(rt::round(a), std::nearbyint(a));
  compare("pow", operands, LAMBDA(rt::pow(a, b)), LAMBDA(std::pow(a, b)), 1);
  compare("atan2", operands, LAMBDA(rt::atan2(a, b)), LAMBDA(std::atan2(a, b)), 4);
  compare("hypot", operands, LAMBDA(rt::hypot(a, b)), LAMBDA(std::hypot(a, b)), 2);
}

TEST_CASE("a remainder is exact for quotients of every size") {
  Operands<float> operands = real_line<float>();
  std::rotate(operands.b.begin(), operands.b.begin() + 402, operands.b.end());
  SAME(rt::rem(a, b), std::fmod(a, b));
  SAME(rt::rem(a, decltype(a)(0.7F)), std::fmod(a, 0.7F));
}

TEMPLATE_TEST_CASE("real functions are within a few ulp, and right at their limits", "", float, double) {
  const Operands<TestType> operands = real_line<TestType>();
  CLOSE(rsqrt, 1 / std::sqrt(a), 2);
  CLOSE(exp, std::exp(a), 3);
  CLOSE(exp2, std::exp2(a), 3);
  CLOSE(expm1, std::expm1(a), 3);
  CLOSE(log, std::log(a), 2);
  CLOSE(log2, std::log2(a), 3);
  CLOSE(log1p, std::log1p(a), 3);
  CLOSE(sin, std::sin(a), 4);
  CLOSE(cos, std::cos(a), 4);
  CLOSE(tan, std::tan(a), 4);
  CLOSE(sinh, std::sinh(a), 4);
  CLOSE(asin, std::asin(a), 4);
  CLOSE(acos, std::acos(a), 4);
  CLOSE(atan, std::atan(a), 4);
  CLOSE(asinh, std::asinh(a), 4);
  CLOSE(acosh, std::acosh(a), 4);
  CLOSE(atanh, std::atanh(a), 4);
  CLOSE(cosh, std::cosh(a), 4);
  CLOSE(tanh, std::tanh(a), 4);
  CLOSE(erf, std::erf(a), 8);
  CLOSE(sigmoid, 1 / (1 + std::exp(-a)), 4);
  CLOSE(softplus, std::max(a, Number{0}) + std::log1p(std::exp(-std::abs(a))), 4);
}

TEST_CASE("saturating functions reach their limits exactly") {
  const Operands<float> operands{{20, -20, 1e30F, -HUGE_VALF}, {1, -1, 1, -1}};
  SAME(rt::tanh(a), b);
  SAME(rt::erf(a), b);
  SAME(rt::sigmoid(a * 10.0F), (b + 1) / 2);
  SAME(rt::exp(b - b), 1);
}
