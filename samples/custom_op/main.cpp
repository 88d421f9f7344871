// Fits a sine wave through data in which every tenth point is far off.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <memory>

#include "ingot/training.hpp"
#include "wave.hpp"

int main() {
  std::array<float, wave::max_batch> x{};
  std::array<float, wave::max_batch> target{};
  for (int i = 0; i < wave::max_batch; ++i) {
    x[i] = 6.0F * static_cast<float>(i) / wave::max_batch - 3;
    target[i] = std::sin(2 * x[i]) + (i % 10 == 5 ? 5.0F : 0.0F);
  }

  auto params = std::make_unique<wave::Params>();
  auto grads = std::make_unique<wave::Grads>();
  wave::init(*params, 1);
  wave::Workspace workspace;
  ingot::Optimiser optimiser{*params, *grads, ingot::AdamW{.learning_rate = 3e-3}};

  std::array<float, wave::max_batch> y{};
  for (int step = 0; step < 3000; ++step) {
    wave::zero_grads(*grads);
    wave::forward_backward(*params, {.x = x, .target = target}, {.y = y}, *grads, workspace).or_exit();
    optimiser.step().or_exit();
  }

  float worst = 0;
  for (int i = 0; i < wave::max_batch; ++i) worst = std::max(worst, std::abs(y[i] - std::sin(2 * x[i])));
  std::printf("largest distance from the clean wave: %.3f\n", worst);
  return worst < 0.1F ? 0 : 1;
}
