// Learns a cart-pole's dynamics from random pushes, and then swings it up by planning through the net with
// iLQR.
#include <algorithm>
#include <cstdio>
#include <numbers>
#include <vector>

#include "cart_pole/cart_pole.hpp"
#include "common/options.hpp"
#include "common/progress.hpp"
#include "ilqr.hpp"
#include "ingot/training.hpp"

namespace {

using sample::Motion;

constexpr float pi = std::numbers::pi_v<float>;
constexpr int point_size = 5, horizon = 50, steps_per_second = 25;

Motion after_step(const Motion& motion, float force) {
  return sample::after_tick(sample::after_tick(motion, force), force);
}

void learn(ilqr::Params& params, int steps) {
  ilqr::Grads grads;
  ilqr::Workspace workspace;
  const ingot::AdamW method{.learning_rate = ingot::Schedule::cosine(1e-2, 0, steps), .weight_decay = 0};
  ingot::Optimiser optimiser{params, grads, method};
  std::mt19937 random;
  const auto within = [&](float bound) { return std::uniform_real_distribution(-bound, bound)(random); };
  sample::Progress progress(steps, "loss");
  for (int step = 0; step < steps; ++step) {
    std::vector<float> points, observed;
    for (int row = 0; row < ilqr::max_batch; ++row) {
      const Motion motion{0, within(6), within(pi), within(12)};
      const float force = within(10);
      std::ranges::copy(motion, std::back_inserter(points));
      points.push_back(force);
      std::ranges::copy(after_step(motion, force), std::back_inserter(observed));
    }
    float loss = 0;
    ilqr::zero_grads(grads);
    ilqr::forward_backward(params, {.points = points, .observed = observed}, {.loss = loss}, grads, workspace)
        .or_exit();
    optimiser.step().or_exit();
    progress.advance(loss);
  }
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 5000;
  sample::parse_options(argc, argv, {{"--steps", &steps, "Batches to train on"}});
  ilqr::Params params;
  ilqr::init(params, 1);
  learn(params, steps);

  ilqr::Prepared prepared;
  ilqr::prepare(params, prepared).or_exit();
  ilqr::improve::Workspace workspace;
  Motion now{0, 0, pi - 0.1F, 0};  // it hangs down
  std::vector<float> plan(std::size_t{horizon} * point_size), better = plan;
  for (int step = 0; step < horizon; ++step) std::ranges::copy(now, &plan[step * point_size]);

  std::puts("   s  position   angle");
  for (int step = 0; step <= 8 * steps_per_second; ++step) {
    for (int round = 0; round < (step == 0 ? 100 : 3); ++round) {
      ilqr::improve::infer(prepared, {.now = now, .plan = plan}, {.better = better}, workspace).or_exit();
      plan.swap(better);
    }
    if (step % steps_per_second == 0)
      std::printf("%4d  %8.3f  %6.3f\n", step / steps_per_second, now[0], std::remainder(now[2], 2 * pi));
    // The real cart-pole gets the first force. The rest of the plan is the next one's first guess.
    now = after_step(now, plan[point_size - 1]);
    std::shift_left(plan.begin(), plan.end(), point_size);
  }
  std::printf("radians from upright: %.4f\n", std::abs(std::remainder(now[2], 2 * pi)));
}
