// Roots, written so that a norm has PyTorch's gradient at a zero vector: zero, where a bare root gives NaN.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

Value l2_norm(const Value& x, const Ints& axes, bool keep_axes);
Value square_root(const Value& x);
// x to the power `exponent`, if that is how an exporter ends a norm.
std::optional<Value> root_of_norm(const Value& x, double exponent);

}  // namespace ingot::onnx_import
