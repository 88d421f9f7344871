#include "compiler/onnx/element_type.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/onnx/known.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

struct NamedType {
  std::string_view name;
  std::optional<ElementType> type{};
};

// By number, so that types newer than the installed library are refused by name too.
constexpr NamedType onnx_types[] = {
    {"undefined"},
    {"float", ElementType{DType::f32}},
    {"uint8", ElementType{DType::u8}},
    {"int8", ElementType{DType::i8}},
    {"uint16", ElementType{DType::i32, 16}},
    {"int16", ElementType{DType::i16}},
    {"int32", ElementType{DType::i32}},
    {"int64", ElementType{DType::i64}},
    {"string"},
    {"bool", ElementType{DType::boolean}},
    {"float16", ElementType{DType::f16}},
    {"double", ElementType{DType::f64}},
    {"uint32"},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16", ElementType{DType::bf16}},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", ElementType{DType::u8, 4}},
    {"int4", ElementType{DType::i8, 4}},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
};

}  // namespace

double ElementType::lowest() const {
  if (bits == 0) return Scalar::of(-HUGE_VAL, dtype).real;
  return dtype == DType::i8 ? -std::ldexp(1, bits - 1) : 0;
}

double ElementType::highest() const {
  return bits == 0 ? Scalar::of(HUGE_VAL, dtype).real : lowest() + std::ldexp(1, bits) - 1;
}

std::string_view ElementType::name() const {
  return std::ranges::find(onnx_types, std::optional(*this), &NamedType::type)->name;
}

ElementType element_type_from_onnx(Index code) {
  if (code < 0 || code >= std::ssize(onnx_types)) refuse("element type number {} is not supported", code);
  const auto& [name, type] = onnx_types[code];
  if (!type) refuse("element type {} is not supported", name);
  return *type;
}

DType dtype_from_onnx(Index code) {
  const ElementType type = element_type_from_onnx(code);
  if (type.bits != 0)
    refuse("element type {} is supported only for weights, and between QuantizeLinear and DequantizeLinear",
           type.name());
  return type.dtype;
}

}  // namespace ingot::onnx_import
