// Uses the compiled parts of the runtime: an optimiser, and a file that is written over and read back.
#include "expect.hpp"
#include "ingot/training.hpp"
#include "model.hpp"

int main() {
  model::Params params;
  model::State state;
  model::Grads grads;
  model::Workspace workspace;
  model::init(params, 1);
  const std::filesystem::path file = u8"gewichte-\u00e4\u03b2.safetensors";
  ingot::save(file, params).or_exit();

  ingot::Optimiser optimiser{params, grads, ingot::AdamW{.learning_rate = 0.05}};
  float loss = 0;
  for (int step = 0; step < 200; ++step) {
    model::zero_grads(grads);
    model::forward_backward(params, state, {.x = std::array{1.0F, 2.0F}}, {.loss = loss}, grads, workspace)
        .or_exit();
    optimiser.step().or_exit();
  }
  expect(loss < -2.99F, "three sines have reached their least");

  ingot::save(file, params).or_exit();
  model::Params loaded;
  ingot::load(file, loaded).or_exit();
  expect(loaded.fc_weight == params.fc_weight, "the weights come back");
  expect(!ingot::load(u8"missing-\u03b2.safetensors", loaded), "a missing file is an error");
}
