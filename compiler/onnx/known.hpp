// The elements of small tensors, where the import knows them.
#pragma once

#include "compiler/onnx/shape.hpp"
#include "ingot/tensor_file.hpp"
#include "ir/shape/number.hpp"

namespace ingot::onnx_import {

// A number that follows from the dims. Only a float has a denominator other than 1.
struct Fraction {
  Dim numerator;
  Index denominator = 1;

  bool operator==(const Fraction&) const = default;
};

// One element. An integer or a bool fills both numbers, a float fills `real` alone, and one that follows from
// the dims fills neither.
struct Scalar {
  double real = 0;
  Index integer = 0;
  std::optional<Fraction> varying{};

  static Scalar of(Index integer) { return {static_cast<double>(integer), integer}; }
  static Scalar of(const Dim& size) {
    return size.is_fixed() ? of(size.fixed()) : Scalar{0, 0, Fraction{size}};
  }
  static Scalar of(double real, DType dtype) { return of(ir::Number::from_real(real, dtype), dtype); }
  static Scalar of(ir::Number number, DType dtype);

  [[nodiscard]] ir::Number as(DType dtype) const;
  [[nodiscard]] Dim as_size() const { return varying ? varying->numerator : integer; }  // of an integer
  bool operator==(const Scalar&) const = default;
};

using Known = std::vector<Scalar>;  // row-major

using ir::is_float;

Scalar element(const Tensor& tensor, Index position);
Known elements_of(const Tensor& tensor);
Tensor tensor_of(DType dtype, const Ints& sizes, const Known& elements);
bool follows_from_dims(const Known& elements);  // whether any does

}  // namespace ingot::onnx_import
