// The runs that data/record.py made with PyTorch.
#pragma once

#include <cmath>

#include "ingot/training.hpp"
#include "tests/runtime/training/model.hpp"
#include "tests/runtime/training/support.hpp"

namespace training_test {

inline model::Params recorded_params(const std::string& run) {
  model::Params params;
  succeeds(ingot::load_subset(recorded("optimisers.safetensors"), ingot::prefixed(run + "/", params)));
  return params;
}

// `double_tolerance` is for f64 and c128, which are only as exact as f32 once a norm mixes the two.
inline void check_against_pytorch(model::Params& params, const std::string& run,
                                  double double_tolerance = 1e-12) {
  INFO(run);
  model::Params expected = recorded_params(run);
  CHECK(params.table == expected.table);
  model::zip(params, expected, [&](auto ours, auto theirs) {
    const double tolerance = sizeof(ours[0]) == sizeof(float) ? 2e-6 : double_tolerance;
    for (std::size_t i = 0; i < ours.size(); ++i) CHECK(std::abs(ours[i] - theirs[i]) <= tolerance);
  });
}

struct Run {
  explicit Run(const ingot::Optimiser::Method& method, const ingot::OptimiserOptions& options = {})
      : optimiser(params, grads, method, options) {
    params = recorded_params("start");
  }

  void train_to(std::int64_t steps) {
    while (optimiser.steps() < steps) {
      model::set_gradients(params, grads, optimiser.steps());
      succeeds(optimiser.step());
    }
  }

  model::Params params;
  model::Grads grads;
  ingot::Optimiser optimiser;
};

inline ingot::Ranger recorded_ranger() { return {.learning_rate = 0.02, .weight_decay = 0.1}; }

}  // namespace training_test
