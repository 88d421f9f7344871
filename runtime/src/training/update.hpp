// What the optimisers ask of their vector loops.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

namespace ingot::training {

// A run of real numbers in one parameter. Complex numbers count as two, as they do in PyTorch's optimisers.
struct Chunk {
  bool is_double = false;
  std::size_t count = 0;
  std::byte* weights = nullptr;
  const std::byte* grads = nullptr;
  // The optimiser's state, null where its method has no use for it.
  std::byte* first_moment = nullptr;
  std::byte* second_moment = nullptr;
  std::byte* slow_weights = nullptr;
};

// One step of any method, reduced to its coefficients:
//   g = grad_scale * grad + coupled_decay * w
//   m = first_keep * m + first_take * g
//   v = second_keep * v + second_take * g * g
//   w = weight_keep * w - step_size * direction
// The direction is m (g where there is no m), unless `nesterov` or `adaptive` says otherwise.
struct Update {
  double grad_scale = 1;
  double coupled_decay = 0;
  double first_keep = 0;
  double first_take = 1;
  double second_keep = 0;
  double second_take = 0;
  double weight_keep = 1;
  double step_size = 0;
  double epsilon = 0;
  bool nesterov = false;  // the direction is g + first_keep * m
  bool adaptive = false;  // the direction is m / (sqrt(v) + epsilon)
  std::optional<double> lookahead_rate{};
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
};

struct Loops {
  // The Euclidean norm of the gradients; not finite if one of them is not.
  double (*grad_norm)(const Chunk& chunk);
  void (*apply)(const Update& update, const Chunk& chunk);
};

// The builds that this CPU can run, the fastest last.
std::vector<Loops> supported_loops();

}  // namespace ingot::training
