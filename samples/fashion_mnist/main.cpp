// Trains a classifier on Fashion-MNIST, saves its weights and tests it. `net` is mlp.json or cnn.json.
#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <numeric>
#include <random>

#include "common/options.hpp"
#include "common/progress.hpp"
#include "dataset.hpp"
#include "ingot/training.hpp"
#include "net.hpp"

namespace {

using sample::Dataset;

void train(net::Params& params, const Dataset& data, int steps, net::Workspace& workspace) {
  auto grads = std::make_unique<net::Grads>();
  const ingot::AdamW method{.learning_rate = ingot::Schedule::cosine(5e-3, 0, steps).with_warm_up(50)};
  ingot::Optimiser optimiser{params, *grads, method};

  std::mt19937 random;
  std::vector<int> order(data.size());
  std::iota(order.begin(), order.end(), 0);
  const int rows = std::min<int>(net::max_batch, data.size());
  sample::Batch batch;
  sample::Progress progress(steps, "loss");
  for (int step = 0; step < steps; ++step) {
    const int first = step % (data.size() / rows) * rows;
    if (first == 0) std::ranges::shuffle(order, random);
    data.gather(std::span(order).subspan(first, rows), batch);

    float loss = 0;
    const net::Inputs in{.image = batch.images, .label = batch.labels};
    net::zero_grads(*grads);
    net::forward_backward(params, in, {.loss = loss}, *grads, workspace).or_exit();
    optimiser.step().or_exit();
    progress.advance(loss);
  }
}

double accuracy(const net::Params& params, const Dataset& data, net::Workspace& workspace) {
  auto prepared = std::make_unique<net::Prepared>();
  net::prepare(params, *prepared).or_exit();

  int right = 0;
  sample::Batch one;
  std::array<float, Dataset::classes> logits{};
  for (int row = 0; row < data.size(); ++row) {
    data.gather({&row, 1}, one);
    net::infer(*prepared, {.image = one.images}, {.logits = logits}, workspace).or_exit();
    if (std::ranges::max_element(logits) - logits.begin() == one.labels[0]) ++right;
  }
  return static_cast<double>(right) / data.size();
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 3000;
  int threads = 2;
  std::string folder = "/usr/share/datasets/fashion-mnist";
  std::string weights = std::filesystem::path(argv[0]).stem().string() + ".safetensors";
  sample::parse_options(argc, argv,
                        {{"--steps", &steps, "Batches to train on"},
                         {"--threads", &threads, "Threads to train with"},
                         {"--data", &folder, "The folder with the data set"},
                         {"--weights", &weights, "Where to save the weights"}});
  const Dataset training_set(folder, "train");
  const Dataset test_set(folder, "t10k");

  auto params = std::make_unique<net::Params>();
  net::init(*params, 1);
  net::Workspace workspace{ingot::Threads{threads}};
  train(*params, training_set, steps, workspace);

  ingot::save(weights, *params).or_exit();
  std::printf("saved the weights as %s\n", std::filesystem::absolute(weights).c_str());
  std::printf("test accuracy: %.2f%%\n", 100 * accuracy(*params, test_set, workspace));
}
