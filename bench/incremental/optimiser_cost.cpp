// Times a training step of the nnue workload, and the AdamW step after it.
#include <cstdio>
#include <memory>
#include <random>
#include <vector>

#include "ingot/training.hpp"
#include "nnue.hpp"
#include "timing.hpp"

int main() {
  constexpr std::size_t rows = nnue::max_batch;
  constexpr std::size_t slots = 32;
  std::mt19937 random(1);
  std::vector<std::int32_t> stm(rows * slots, -1);
  std::vector<std::int32_t> ntm = stm;
  std::vector<std::int32_t> bucket(rows);
  std::vector<float> target(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t pieces = 2 + random() % 29;  // 16 on average, as in games
    for (std::size_t slot = row * slots; slot < row * slots + pieces; ++slot) {
      stm[slot] = static_cast<std::int32_t>(random() % 768);
      ntm[slot] = (stm[slot] + 384) % 768 ^ 56;
    }
    bucket[row] = static_cast<std::int32_t>(pieces - 2) / 4;
    target[row] = static_cast<float>(random() % 101) / 100;
  }

  const auto params = std::make_unique<nnue::Params>();
  const auto grads = std::make_unique<nnue::Grads>();
  nnue::init(*params, 1);
  nnue::Workspace workspace{{.serves = ingot::Serves::forward_backward}};
  ingot::Optimiser optimiser{*params, *grads, ingot::AdamW{}};
  Fastest gradients;
  Fastest update;
  for (int round = 0; round < 50; ++round) {
    gradients.run([&] {
      nnue::zero_grads(*grads);
      nnue::forward_backward(*params, {stm, ntm, bucket, target}, {}, *grads, workspace).or_exit();
    });
    update.run([&] { optimiser.step().or_exit(); });
  }
  std::printf("gradients of %zu positions: %.2f ms\nAdamW: %.3f ms, which adds %.1f%%\n", rows,
              gradients.seconds * 1e3, update.seconds * 1e3, 100 * update.seconds / gradients.seconds);
}
