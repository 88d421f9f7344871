// What PyTorch's older exporter (dynamo=False) does to a module's tensors.
#pragma once

#include "compiler/onnx/model.hpp"

namespace ingot::onnx_import {

// The exporter stores tensors that happen to be equal once, and names the others with Identity nodes. This
// makes initializers of those, so that training can move them apart, until they come to `most_bytes`.
void separate_equal_tensors(Model& model, std::size_t most_bytes);

// Whether an exporter made the name up, as for the result of constant folding.
bool is_made_up(std::string_view name);

// Pairs of initializers that hold the same numbers, of which constant folding made one or both. Folding
// copies a tied parameter for each layer that rearranges it.
std::vector<std::pair<std::string, std::string>> folded_twins(const ModelGraph& graph);

}  // namespace ingot::onnx_import
