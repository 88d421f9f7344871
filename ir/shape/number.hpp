#pragma once

#include <bit>
#include <optional>
#include <string>

#include "ir/shape/type.hpp"

namespace ingot::ir {

// One element: a double for the float dtypes, else an int64. Whoever holds it knows the dtype.
class Number {
 public:
  Number() = default;
  // Both convert as the `cast` op does.
  static Number from_real(double x, DType dtype);
  static Number from_integer(std::int64_t x, DType dtype);
  // From and to a C++ element.
  template <class T>
  static Number of(T x, DType dtype) {
    return std::is_integral_v<T> ? from_integer(scalar::cast<std::int64_t>(x), dtype)
                                 : from_real(scalar::cast<double>(x), dtype);
  }
  template <class T>
  [[nodiscard]] T as() const {
    return std::is_integral_v<T> ? scalar::cast<T>(integer()) : scalar::cast<T>(real());
  }

  [[nodiscard]] double real() const { return std::bit_cast<double>(bits_); }
  [[nodiscard]] std::int64_t integer() const { return bits_; }
  [[nodiscard]] double as_double(DType dtype) const {
    return is_float(dtype) ? real() : static_cast<double>(bits_);
  }

  bool operator==(const Number&) const = default;

 private:
  explicit Number(std::int64_t bits) : bits_(bits) {}

  std::int64_t bits_ = 0;
};

// The shortest text that reads back as the same number.
std::string to_string(Number number, DType dtype);

// The low (0) or the high (1) half of a byte of `dtype`, with a sign if that has one.
constexpr int nibble_of(std::int64_t byte, Index half, DType dtype) {
  const int bits = static_cast<int>(byte >> (4 * half)) & 15;
  return dtype == DType::i8 && bits >= 8 ? bits - 16 : bits;
}

// A number as a user wrote it, before it has a dtype.
struct Literal {
  double real = 0;
  std::optional<std::int64_t> integer{};  // where it is whole and fits

  static Literal of(double x);
  // Throws where an integer dtype cannot hold it.
  [[nodiscard]] Number as(DType dtype) const;
};

// Calls `f` with a zero of the C++ type that holds `dtype`, or one part of it.
template <class F>
auto with_element_type(DType dtype, F&& f) {
  switch (part_of(dtype)) {
    case DType::f32:
      return f(float{});
    case DType::f64:
      return f(double{});
    case DType::f16:
      return f(f16{});
    case DType::bf16:
      return f(bf16{});
    case DType::i8:
      return f(std::int8_t{});
    case DType::u8:
      return f(std::uint8_t{});
    case DType::i16:
      return f(std::int16_t{});
    case DType::i32:
      return f(std::int32_t{});
    case DType::i64:
      return f(std::int64_t{});
    default:
      return f(bool{});
  }
}

}  // namespace ingot::ir
