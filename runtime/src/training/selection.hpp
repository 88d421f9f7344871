// Which parameters an optimiser trains, and with what settings.
#pragma once

#include <limits>
#include <vector>

#include "ingot/optimiser.hpp"

namespace ingot::training {

struct Parameter {
  const TensorInfo* info = nullptr;
  std::byte* weights = nullptr;
  const std::byte* grads = nullptr;
  const std::byte* marks = nullptr;  // of a TableGradient
  double weight_decay = 0;
  bool is_sparse = false;
  double learning_rate_scale = 1;
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
};

struct Selection {
  std::vector<Parameter> parameters{};
  std::vector<std::string_view> idle{};  // they have gradients, but the loss does not train them
};

Result select(Members params, ConstMembers grads, const OptimiserOptions& options, double weight_decay,
              Selection& selected);

}  // namespace ingot::training
