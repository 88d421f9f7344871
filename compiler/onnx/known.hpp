// The values of small tensors, followed during the import so that shape arithmetic folds away.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/onnx/shape.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot::onnx_import {

// One element. An integer or a bool fills both numbers; a float fills `real` alone.
struct Scalar {
  double real = 0;
  Index integer = 0;
  bool times_batch = false;

  static Scalar of(Index integer, bool times_batch = false) {
    return {static_cast<double>(integer), integer, times_batch && integer != 0};
  }
  static Scalar of(double real, DType dtype);  // converted as `cast` converts
  bool operator==(const Scalar&) const = default;
};

using Known = std::vector<Scalar>;  // row-major

constexpr bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }

Scalar element(const Tensor& tensor, Index position);
Tensor tensor_of(DType dtype, const Ints& sizes, const Known& elements);

// One element of the graph format's elementwise `op`, whose last operand has the dtype `from`.
// Empty where the op is not followed, fails, or gives something other than a number or a multiple of the
// batch.
std::optional<Scalar> fold(std::string_view op, std::span<const Scalar> operands, DType from, DType to);

Ints strides_of(const Ints& sizes);
// A view of `source`, made dense.
Known strided(const Known& source, const Ints& sizes, const Ints& strides, Index offset = 0);
Known broadcast(const Known& source, const Shape& from, const Shape& to);

}  // namespace ingot::onnx_import
