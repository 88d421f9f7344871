// Each example's place in the batch, which PyTorch indexes with in x[torch.arange(len(x)), i].
//
// The graph format cannot count along the batch. The count is therefore a node that is never printed: an op
// that indexes with it picks within each example instead, and any other use of it is refused.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

Value example_numbers(Draft& draft, DType dtype);
bool counts_examples(const Node& node);

// The rest of each tuple on the last axis, if the first index is the example's own number.
std::optional<Value> tuples_within_example(const Value& tuples);
// i, if the positions are i + `size` times the example's own number.
std::optional<Value> positions_within_example(const Value& positions, Index size);

}  // namespace ingot::onnx_import
