// ONNX's element types, as the graph format's dtypes.
#pragma once

#include "ingot/scalar.hpp"

namespace ingot::onnx_import {

struct ElementType {
  DType dtype = DType::f32;
  // Zero, except for the quantised types that have no dtype of their own. A wider one holds their values:
  // i8 for int4, u8 for uint4, and i32 for uint16.
  int bits = 0;

  [[nodiscard]] double lowest() const;
  [[nodiscard]] double highest() const;
  [[nodiscard]] std::string_view name() const;  // ONNX's
  bool operator==(const ElementType&) const = default;
};

// These throw Refusal.
ElementType element_type_from_onnx(Index code);
DType dtype_from_onnx(Index code);  // refuses a type that has no dtype of its own

}  // namespace ingot::onnx_import
