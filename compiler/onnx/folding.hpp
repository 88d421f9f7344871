// Follows the values of a Graph's small tensors while it is built, so that shape arithmetic folds away. The
// compiler's evaluator does the work, except for arithmetic on dims, which have no value yet.
#pragma once

#include <unordered_map>

#include "compiler/onnx/known.hpp"
#include "ir/graph/graph.hpp"

namespace ingot::onnx_import {

class Folder {
 public:
  // Gives an argument of the graph these elements.
  void assume(ir::Value argument, Known elements) { known_[argument.id()] = std::move(elements); }
  // Null where they are not known.
  const Known* elements(ir::Value x);

 private:
  std::optional<Known> fold(ir::Value x);

  std::unordered_map<ir::NodeId, Known> known_;
  ir::NodeId next_ = 0;  // all nodes before it have been tried
  Index computed_elements_ = 0;
};

}  // namespace ingot::onnx_import
