// Runs a network from PyTorch, then fine-tunes it until a point outside its circle counts as inside.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>

#include "circle.hpp"
#include "ingot/training.hpp"

int main() {
  circle::Params params;
  circle::Grads grads;
  circle::Workspace workspace;
  ingot::load(WEIGHTS, params).or_exit();

  const std::array points = {0.5F, 0.5F, 1.0F, 1.0F};
  const std::array<std::int64_t, 2> inside = {1, 1};
  const circle::Inputs inputs{.points = points, .target = inside};
  const auto report = [&](const char* when) {
    std::array<float, 4> logits{};
    circle::forward(params, inputs, {.logits = logits}, workspace).or_exit();
    const auto chance = [&](int row) { return 1 / (1 + std::exp(logits[2 * row] - logits[2 * row + 1])); };
    std::printf("%s: inside with chance %.3f and %.3f\n", when, chance(0), chance(1));
  };

  report("imported");
  ingot::Optimiser optimiser{params, grads, ingot::AdamW{.learning_rate = 0.01}};
  for (int step = 0; step < 50; ++step) {
    circle::zero_grads(grads);
    circle::forward_backward(params, inputs, {}, grads, workspace).or_exit();
    optimiser.step().or_exit();
  }
  report("fine-tuned");
}
