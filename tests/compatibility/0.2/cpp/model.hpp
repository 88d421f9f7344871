// The shared net with its stored weights, w = (2, -1) and b = 0, and two points to fit.
#pragma once

#include <array>

#include "check.hpp"
#include "ingot/weights.hpp"
#include "net.hpp"

inline constexpr std::array<float, 4> points{1, 2, 3, 5};
inline constexpr std::array<float, 2> targets{1, -1};
inline const net::Inputs examples{.x = points, .target = targets};

struct Model {
  Model() {
    ingot::load(STORED "weights.safetensors", params, state).or_exit();
    net::prepare(params, prepared).or_exit();
  }

  // With the stored weights, they are (5, 8) and 1.
  void find_gradients() {
    net::zero_grads(grads);
    net::forward_backward(params, state, examples, {}, grads, {}, workspace, 0).or_exit();
  }

  net::Params params;
  net::Grads grads;
  net::State state;
  net::Prepared prepared;
  net::Workspace workspace{ingot::Threads{2}};
};

void use_generated_code();
void use_files();
void use_training();
// Writes the checkpoint that `use_training` resumes.
void record_checkpoint(const char* path);
