// Tells a model's weights from its constants, which ONNX stores alike.
#pragma once

#include <unordered_set>

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

class Initializers {
 public:
  explicit Initializers(const ModelGraph& graph);

  [[nodiscard]] const std::vector<Initializer>& all() const { return all_; }
  // PyTorch stores parameters that happen to be equal once, and names the others with Identity nodes.
  // Those are initializers of their own here, so that training can move them apart.
  [[nodiscard]] bool is_copy(const ModelNode& node) const { return copies_.contains(&node); }
  Value declare(const std::string& name, const SharedTensor& tensor, Draft& draft) const;

 private:
  std::vector<Initializer> all_;
  std::unordered_set<const ModelNode*> copies_;
  std::unordered_set<std::string> weights_;     // read where an op takes weights
  std::unordered_set<std::string> statistics_;  // read where an op takes numbers that it does not learn
};

}  // namespace ingot::onnx_import
