// A physics-informed net: it learns a damped oscillation from the differential equation alone, with no data.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>

#include "common/options.hpp"
#include "common/progress.hpp"
#include "ingot/training.hpp"
#include "pinn.hpp"

namespace {

constexpr float duration = 5;

double exact(double t) {
  constexpr double decay = 0.2;
  const double frequency = std::sqrt(4 - decay * decay);
  return std::exp(-decay * t) * (std::cos(frequency * t) + decay / frequency * std::sin(frequency * t));
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 10000;
  sample::parse_options(argc, argv, {{"--steps", &steps, "Batches to train on"}});

  // This net is small enough for the stack.
  pinn::Params params;
  pinn::Grads grads;
  pinn::Workspace workspace;
  pinn::init(params, 1);
  const ingot::AdamW method{.learning_rate = ingot::Schedule::cosine(1e-2, 0, steps), .weight_decay = 0};
  ingot::Optimiser optimiser{params, grads, method};

  std::mt19937 random;
  std::array<float, pinn::max_batch> times{};
  sample::Progress progress(steps, "loss");
  for (int step = 0; step < steps; ++step) {
    for (float& t : times) t = std::uniform_real_distribution<float>(0, duration)(random);
    float loss = 0;
    pinn::zero_grads(grads);
    pinn::forward_backward(params, {.t = times}, {.loss = loss}, grads, workspace).or_exit();
    optimiser.step().or_exit();
    progress.advance(loss);
  }

  pinn::Prepared prepared;
  pinn::prepare(params, prepared).or_exit();
  double worst = 0;
  std::puts("   t       net     exact");
  for (int i = 0; i <= 1000; ++i) {
    const float t = duration * static_cast<float>(i) / 1000;
    float u = 0;
    pinn::infer(prepared, {.t = t}, {.u = u}, workspace).or_exit();
    worst = std::max(worst, std::abs(u - exact(t)));
    if (i % 100 == 0) std::printf("%4.1f  %8.5f  %8.5f\n", t, u, exact(t));
  }
  std::printf("largest error against the exact solution: %.5f\n", worst);
}
