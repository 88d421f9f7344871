// Questions about the values of stored tensors.
#pragma once

#include "compiler/onnx/known.hpp"

namespace ingot::onnx_import {

// Whether it has at most `count` different elements.
bool has_few_values(const Tensor& tensor, std::size_t count);
inline bool is_uniform(const Tensor& tensor) { return has_few_values(tensor, 1); }

Tensor transposed(const Tensor& matrix);
bool is_transpose_of(const Tensor& a, const Tensor& b);

// An `init` of the graph format, for values like these: their one value, or else their mean and spread.
std::string init_like(const Tensor& tensor);

}  // namespace ingot::onnx_import
