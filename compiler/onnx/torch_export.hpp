// What PyTorch's default exporter says of a module's tensors, and what its optimiser does to them.
#pragma once

#include "compiler/onnx/model.hpp"

namespace ingot::onnx_import {

// Puts back each parameter that the optimiser has merely transposed, under its own name and with a Transpose.
void restore_transposed_parameters(Model& model);

// Whether the file shows that it was exported with optimize=False.
bool is_unoptimised(const Model& model);

// Those of `trained` that the optimiser has merged, folded or dropped, so that the file cannot train them.
std::vector<std::string> spoilt_parameters(const Model& model, const std::set<std::string>& trained);

}  // namespace ingot::onnx_import
