// The notes that PyTorch's default exporter and its optimiser leave in a model, as `metadata_props`.
#pragma once

#include <onnx/onnx_pb.h>

#include "compiler/onnx/model.hpp"

namespace ingot::onnx_import {

// Fills in the model's `has_marks` and `module_tensors`, and its initializers' `mark` and `folded_from`.
// Takes the nodes and tensors out of `source`.
void read_notes(ONNX_NAMESPACE::GraphProto& source, Model& model);

}  // namespace ingot::onnx_import
