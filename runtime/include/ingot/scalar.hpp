// The scalar rules that the compiler's evaluator and the runtime must agree on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "ingot/narrow_float.hpp"

namespace ingot {

using Index = std::ptrdiff_t;

enum class DType : std::uint8_t { f32, f64, i8, u8, i16, i32, i64, boolean, c64, c128, f16, bf16 };

constexpr std::size_t size_of(DType dtype) {
  constexpr std::size_t sizes[] = {4, 8, 1, 1, 2, 4, 8, 1, 8, 16, 2, 2};
  return sizes[static_cast<int>(dtype)];
}

constexpr std::string_view name_of(DType dtype) {
  constexpr std::string_view names[] = {"f32", "f64",  "i8",  "u8",   "i16", "i32",
                                        "i64", "bool", "c64", "c128", "f16", "bf16"};
  return names[static_cast<int>(dtype)];
}

namespace scalar {

// Integer arithmetic wraps, so it is done on unsigned bits.
template <class T>
constexpr std::uint64_t bits(T x) {
  return static_cast<std::uint64_t>(x);
}

template <class T>
constexpr T add(T a, T b) {
  return static_cast<T>(bits(a) + bits(b));
}

template <class T>
constexpr T sub(T a, T b) {
  return static_cast<T>(bits(a) - bits(b));
}

template <class T>
constexpr T mul(T a, T b) {
  return static_cast<T>(bits(a) * bits(b));
}

// A zero divisor is reported by a check of its own; here it must only not trap.
template <class T>
constexpr T div(T a, T b) {
  if (b == 0) return 0;
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return sub(T{0}, a);
  return static_cast<T>(a / b);
}

template <class T>
constexpr T rem(T a, T b) {
  return sub(a, mul(div(a, b), b));
}

template <class T>
constexpr T shift_left(T a, T count) {
  return static_cast<T>(bits(a) << (bits(count) % (8 * sizeof(T))));
}

template <class T>
constexpr T shift_right(T a, T count) {
  return static_cast<T>(a >> (bits(count) % (8 * sizeof(T))));
}

// Float to integer truncates and saturates, and NaN gives 0. Integers wrap.
template <class To, class From>
constexpr To cast(From x) {
  if constexpr (Narrow<From>) {
    return cast<To>(static_cast<float>(x));
  } else if constexpr (Narrow<To>) {
    return To(static_cast<double>(x));
  } else {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
      using Limits = std::numeric_limits<To>;
      if (x != x) return 0;
      if (x <= static_cast<From>(Limits::min())) return Limits::min();
      if (x >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(x);
  }
}

// SplitMix64's output number `counter` from the state `stream`. It both derives streams and draws from them.
constexpr std::int64_t random_bits(std::int64_t stream, std::int64_t counter) {
  std::uint64_t z = bits(stream) + (bits(counter) + 1) * 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
  return static_cast<std::int64_t>(z ^ (z >> 31U));
}

// The top bits as a number in [0, 1).
template <class T>
constexpr T unit_interval(std::int64_t random) {
  constexpr int digits = std::numeric_limits<T>::digits;
  return static_cast<T>(bits(random) >> (64 - digits)) / static_cast<T>(std::uint64_t{1} << digits);
}

// FNV-1a, which turns a name into a stream.
constexpr std::int64_t hash(std::string_view text) {
  std::uint64_t state = 0xCBF29CE484222325U;
  for (const char c : text) state = (state ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  return static_cast<std::int64_t>(state);
}

}  // namespace scalar
}  // namespace ingot
