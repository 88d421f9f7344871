// Which nodes of a model must come before which.
#pragma once

#include "compiler/onnx/model.hpp"

namespace ingot::onnx_import {

// Its inputs, and what the graphs within it read from outside.
std::vector<std::string> names_read_by(const ModelNode& node);
// Moves each node before the first that reads it, since some tools save them in any order.
void put_in_order(ModelGraph& graph);

}  // namespace ingot::onnx_import
