// What sets the optimisers apart: their state, their valid settings and each step's coefficients.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingot/optimiser.hpp"
#include "training/update.hpp"

namespace ingot::training {

struct MethodTraits {
  std::string_view name;  // stored in checkpoints
  bool first_moment = false;
  bool second_moment = false;
  bool slow_weights = false;
};

MethodTraits traits_of(const Optimiser::Method& method);

Status validate(const Optimiser::Method& method);

struct Step {
  std::int64_t number = 1;  // the first is 1
  double learning_rate = 0;
  double weight_decay = 0;
  bool is_sparse = false;
};

Update update_for(const Optimiser::Method& method, const Step& step);

}  // namespace ingot::training
