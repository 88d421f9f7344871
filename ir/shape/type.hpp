#pragma once

#include <optional>

#include "ir/shape/shape.hpp"

namespace ingot::ir {

constexpr bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }
// Narrow floats are for storage: they are moved and cast, and have no arithmetic.
constexpr bool is_narrow_float(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_float(DType dtype) { return is_real(dtype) || is_narrow_float(dtype); }
// The dtype that arithmetic on values of `dtype` uses.
constexpr DType widened(DType dtype) { return is_narrow_float(dtype) ? DType::f32 : dtype; }
constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_byte(DType dtype) { return dtype == DType::i8 || dtype == DType::u8; }
constexpr Index element_bytes(DType dtype) { return static_cast<Index>(size_of(dtype)); }
constexpr DType part_of(DType dtype) {
  return dtype == DType::c64 ? DType::f32 : dtype == DType::c128 ? DType::f64 : dtype;
}

struct Type {
  DType dtype = DType::f32;
  Shape shape{};

  bool operator==(const Type&) const = default;
  [[nodiscard]] Dim bytes() const { return count(shape) * element_bytes(dtype); }
  // As files and generated code hold it: complex numbers are reals with a last axis of 2.
  [[nodiscard]] Type stored() const;
};

// Accepts NumPy's names too, in any letter case.
std::optional<DType> parse_dtype(std::string_view name);
std::string lowercase(std::string_view text);
std::string to_string(const Type& type);

}  // namespace ingot::ir
