// What --state, --set and --output do to a model's inputs and outputs before it is translated.
#pragma once

#include "compiler/onnx/import.hpp"
#include "compiler/onnx/model.hpp"

namespace ingot::onnx_import {

// Inputs that become state, each with the output that is its next value.
using StatePairs = std::map<std::string, std::string>;

StatePairs pair_state(const ModelGraph& graph, const std::vector<StatePattern>& patterns);
// Replaces an input of one element by a constant.
void set_scalar(ModelGraph& graph, const std::string& name, const std::string& number);
// Leaves only these outputs, the updates of the state that they need, and what all those are computed from.
void cut_at(ModelGraph& graph, const std::vector<std::string>& outputs, const StatePairs& state);

}  // namespace ingot::onnx_import
