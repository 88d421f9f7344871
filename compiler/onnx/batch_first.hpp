// Puts off the views that move or merge the batch, until an op needs them.
//
// Exporters flatten [batch, tokens, width] for a Gemm, and put the tokens first for attention. Only a tensor
// that has the batch alone on its first axis is tiled, so each op that treats the examples alike is written
// again for such a tensor. Most of the views then have no reader.
#pragma once

#include "compiler/onnx/printer.hpp"

namespace ingot::onnx_import {

// Changes no value and no type. Nodes that it makes needless are left for the printer to prune.
void keep_batch_first(Draft& draft, Interface& interface);

}  // namespace ingot::onnx_import
