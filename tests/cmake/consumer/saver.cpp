// Takes one training step and saves the weights, which needs the compiled parts of the runtime.
#include "first.hpp"
#include "ingot/training.hpp"

int main() {
  first::Params params;
  first::Grads grads;
  first::Workspace workspace;
  first::init(params, 0);
  ingot::Optimiser optimiser{params, grads, ingot::Sgd{.learning_rate = 0.5}};
  const std::array x = {-1.0F, 2.0F};
  const bool done = first::forward_backward(params, {.x = x}, {}, grads, workspace) && optimiser.step() &&
                    ingot::save("trained.safetensors", params);
  return done && params.scale[0] == 2.5F ? 0 : 1;
}
