// What a model's nodes read each stored tensor as.
#pragma once

#include <unordered_map>

#include "compiler/onnx/model.hpp"

namespace ingot::onnx_import {

enum class Use : std::uint8_t {
  weight,
  bias,
  norm_scale,
  running_mean,
  running_variance,
  range,  // a clip bound, or a quantisation's scale or zero point
  other,  // as an operand of something that is no layer
};

// Layout ops pass their uses on, so a matrix that is transposed for a product is a weight. A tensor that only
// sets a shape or a mode has no use.
class Uses {
 public:
  explicit Uses(const ModelGraph& graph);

  [[nodiscard]] bool has(const std::string& name, Use use) const;
  [[nodiscard]] bool is_layer_parameter(const std::string& name) const;
  [[nodiscard]] bool is_statistic_or_range(const std::string& name) const;

 private:
  std::unordered_map<std::string, std::set<Use>> uses_;
};

}  // namespace ingot::onnx_import
