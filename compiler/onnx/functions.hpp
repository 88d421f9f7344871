// A model's own functions.
#pragma once

#include <onnx/onnx_pb.h>

namespace ingot::onnx_import {

// Replaces each call by the function's nodes, whose values are named after the call's first output.
void expand_functions(ONNX_NAMESPACE::ModelProto& model);

}  // namespace ingot::onnx_import
