// Functions that the tests both lift and compile natively.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

namespace flow {

inline double branches(double x, double y) {
  double z;
  if (const double gap = x - y; gap > 1) {
    z = gap * x;
    if (y < 0) return z * y;
  } else if (x < -1 || y > 2) {
    z = std::sin(x);
    y *= 2;
  } else {
    z = x > 0 && y > 0 ? x * y : -y;
  }
  return z + y * y;
}

inline double loops(double x, double y) {
  double total = 0;
  for (std::size_t i = 0; i < 5; ++i) {
    if (x * i > 3) break;
    if (y > i) continue;
    for (int k = static_cast<int>(i); k-- > 0;) {
      total += std::cos(k * x + y);
      if (total > 4) return total * x;
    }
  }
  int n = 0;
  do {
    total = total * 0.5 + y;
  } while (++n < 2);
  while (std::abs(total) > 0.4 && n++ < 6) total *= 0.6;
  return total + n;
}

inline double cases(double x, double y) {
  double total = y;
  for (int i = 0; i < 3; ++i) {
    switch (const int kind = static_cast<int>(x) + i; kind) {
      case -1:
        continue;
      case 0:
      case 2:
        total *= x;
        [[fallthrough]];
      default:
        total += kind * y;
        if (y > 1) break;
        total = std::sin(total);
        break;
      case 3:
        return total * total;
    }
    total += x;
  }
  switch (static_cast<int>(y)) {
    case 1:
      return total * y;
    default:
      return total;
  }
}

inline double side_effects(double x, double y) {
  int calls = 0;
  const bool both = x > 0 && (calls += 2, y > 0);
  const double picked = both || ++calls > 2 ? (x *= 3) : (y -= x);
  const double larger = std::max(y, y -= 1);
  return picked + x * y + calls + larger;
}

// Every arm is NaN or infinite, with its derivative, somewhere that it is not taken.
inline double singular(double x, double y) {
  if (x > 0 && std::log(x) > 0.1) return std::sqrt(x) * y;
  if (y == 0) return x;
  if (y < 0) return std::pow(-y, x) + (x < 0 ? std::log(-x) : x / y);
  double total = 0;
  for (int k = 0; k < 3; ++k) {
    if (y < k) break;
    total += std::sqrt(y - k) * x;
  }
  return x > 1e3 ? std::exp(1e4 * y) * total : total;
}

// The same, but each such value is computed before the branch that drops it.
inline double hoisted(double x, double y) {
  const double root = std::sqrt(x);
  const double ratio = x / y;
  const double logarithm = std::log(y) * x;
  double total = (root > 0 ? root * y : 0) + std::min(std::exp(1e4 * x - 3e3), 2.0);
  if (y < 0) total += ratio;
  if (y > 1) return total + logarithm * ratio;
  return x > 0 ? total - root : total;
}

inline int safe_quotient(int a, int b) {
  if (b != 0 && a % b == 0) return a / b;
  return b >= 0 && b < 8 ? a >> b : -1;
}

}  // namespace flow

namespace names {

enum class Mode : std::uint8_t { plain, doubled };
struct Settings {
  double gain = 1.5;
  static double offset(double x) { return x + 0.25; }
};
constexpr Settings settings;
const double root = std::sqrt(3.0);
constexpr std::array<double, 4> coefficients{0.5, -1, 0.25};
constexpr auto cube = [](auto x) { return x * x * x; };

template <int N, class T>
T power(const T& x) {
  if constexpr (N == 0) {
    return 1;
  } else {
    return x * power<N - 1>(x);
  }
}

inline double scaled(double x, Mode mode = Mode::doubled) { return mode == Mode::plain ? x : 2 * x; }

// Not the standard function.
inline double exp(double x) { return 1 + x; }

inline double constants(double x, double y) {
  static const double half{0.5};
  const auto negated = [](double t) { return -t; };
  return settings.gain * Settings::offset(x) + root * cube(y) + scaled(x) * scaled(y, Mode::plain) +
         exp(x) * half + negated(power<3>(x)) * std::numbers::pi + std::numeric_limits<float>::epsilon();
}

inline double tables(double x, double y) {
  constexpr double steps[] = {2, 3, 5};
  double total = steps[(x > 0) + (y > 0)];
  for (const double& c : coefficients) total = total * x + c;
  for (std::size_t i = 0; i < coefficients.size(); ++i) total += coefficients[i] * y;
  for (const double t : {x, y, x * y}) total += std::sin(t);
  return total + std::max({x, 2 * y, 0.1}) + std::min(x, 3 * y) + std::clamp(x + y, -1.0, 1.5);
}

inline int overloaded(float /*x*/) { return 1; }
inline int overloaded(double /*x*/) { return 2; }
inline int overloaded(int /*x*/) { return 3; }
inline int overloaded(std::int64_t /*x*/) { return 4; }

}  // namespace names

namespace conversions {

// Each step rounds or truncates in a way that shows in the result.
inline double mixed(float x, int n) {
  const float third = x / 3;
  int whole = n / 2;
  whole += x;
  whole *= 1.5;
  const bool any = x;
  return third + x / 3.0 + whole + any + n % 3 + !n + std::pow(x, 2) + std::sqrt(std::abs(n));
}

inline std::int8_t narrow(std::uint8_t a, std::int16_t b) {
  const int promoted = a + a;
  a += 200;
  ++a;
  return static_cast<std::int8_t>(promoted / 3 + a / 2 + static_cast<std::uint16_t>(b) / 7);
}

inline bool logic(bool a, float x) { return (a & (x > 0)) | (!a ^ (x < -1)); }

template <class T>
std::int64_t integers(std::int64_t first, std::int64_t second, int which) {
  const auto a = static_cast<T>(first);
  const auto b = static_cast<T>(second);
  if (which == 0) return b == 0 ? 0 : a / b;
  if (which == 1) return b == 0 ? 0 : a % b;
  if (which == 2) return a >> (b & 15);
  if (which == 3) return a << (b & 15);
  if (which == 4) return (a < b) + 2 * (a >= b) + 4 * (a == b);
  if (which == 5) return a & b;
  if (which == 6) return a | ~b;
  if (which == 7) return (a ^ b) & static_cast<T>(0xF0F0000000FF0F31);
  if (which == 8) return std::max(a, b);
  if (which == 9) return static_cast<T>(static_cast<double>(a) * 0.75);
  return static_cast<T>(static_cast<float>(a) * 0.75F);
}

}  // namespace conversions

namespace math {

inline constexpr int count = 47;

template <class T>
T function(T x, T y, int which) {
  if (which == 0) return std::abs(x);
  if (which == 1) return std::sqrt(x);
  if (which == 2) return std::cbrt(x);
  if (which == 3) return std::exp(x);
  if (which == 4) return std::exp2(x);
  if (which == 5) return std::expm1(x);
  if (which == 6) return std::log(x);
  if (which == 7) return std::log2(x);
  if (which == 8) return std::log10(x);
  if (which == 9) return std::log1p(x);
  if (which == 10) return std::sin(x);
  if (which == 11) return std::cos(x);
  if (which == 12) return std::tan(x);
  if (which == 13) return std::asin(x);
  if (which == 14) return std::acos(x);
  if (which == 15) return std::atan(x);
  if (which == 16) return std::sinh(x);
  if (which == 17) return std::cosh(x);
  if (which == 18) return std::tanh(x);
  if (which == 19) return std::asinh(x);
  if (which == 20) return std::acosh(x);
  if (which == 21) return std::atanh(x);
  if (which == 22) return std::erf(x);
  if (which == 23) return std::erfc(x);
  if (which == 24) return std::floor(x);
  if (which == 25) return std::ceil(x);
  if (which == 26) return std::trunc(x);
  if (which == 27) return std::round(x);
  if (which == 28) return std::nearbyint(x);
  if (which == 29) return std::isnan(x);
  if (which == 30) return std::isinf(x);
  if (which == 31) return std::isfinite(x);
  if (which == 32) return std::pow(x, y);
  if (which == 33) return std::fmod(x, y);
  if (which == 34) return std::atan2(x, y);
  if (which == 35) return std::hypot(x, y);
  if (which == 36) return std::fdim(x, y);
  if (which == 37) return std::fmin(x, y);
  if (which == 38) return std::fmax(x, y);
  if (which == 39) return std::min(x, y);
  if (which == 40) return std::max(x, y);
  if (which == 41) return std::isnan(y) ? y : std::copysign(x, y);
  if (which == 42) return !std::isnan(x) && std::signbit(x);
  if (which == 43) return std::abs(x) < 1e9 ? std::lround(x) : 0;
  if (which == 44) return std::abs(x) < 9 && std::abs(y) < 9 ? std::lerp(x, y, T{0.25}) : 0;
  if (which == 45) return std::fma(x, T{2}, y);
  return std::clamp(x, T{-1}, T{2});
}

inline float c_names(float x) { return expf(x) + erff(x) + fabsf(x) + __builtin_tanhf(x); }

}  // namespace math
