// A short way to write graph files in tests:
//
//   x: f32[batch,4]; w: f32[4,3]; state total: f32[3];
//   def cell(h, v) -> next { next = tanh(add(h, v)); }
//   y = sum(matmul(x, w), axes=[0]); next total = y;
//   dim width = 4; dim time = 1:64; input clip: f32[time,2*width]; param codes: i8[4]; stream time;
//
// A bare declaration is an input if it starts with the batch or holds integers, else a parameter. All floats
// have gradients. The outputs are the nodes whose names start with y, and the loss is the one called loss.
#pragma once

#include "ir/graph/module.hpp"

namespace ingot::test {

std::string json_of(std::string_view notation, Index max_batch = 256);
ir::Module module_of(std::string_view notation, Index max_batch = 256);

}  // namespace ingot::test
