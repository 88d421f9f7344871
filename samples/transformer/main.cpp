// Trains a small transformer on the bytes of a text file, and has it write more of the same.
#include <array>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <memory>
#include <numbers>
#include <random>
#include <vector>

#include "common/options.hpp"
#include "common/progress.hpp"
#include "gpt.hpp"
#include "ingot/training.hpp"

namespace {

using Text = std::span<const std::uint8_t>;

constexpr std::size_t context = 64;

void train(gpt::Params& params, Text text, int steps, int threads) {
  auto grads = std::make_unique<gpt::Grads>();
  gpt::Workspace workspace{ingot::Threads{threads}};
  const ingot::AdamW method{.learning_rate = ingot::Schedule::cosine(8e-3, 0, steps).with_warm_up(50),
                            .weight_decay = 0.1};
  ingot::Optimiser optimiser{params, *grads, method, {.max_grad_norm = 1}};

  std::mt19937 random;
  std::uniform_int_distribution<std::size_t> start(0, text.size() - context - 1);
  sample::Progress progress(steps, "bits per byte");
  for (int step = 0; step < steps; ++step) {
    std::vector<std::uint8_t> windows;
    std::vector<std::uint8_t> next;
    for (int row = 0; row < gpt::max_batch; ++row) {
      const Text window = text.subspan(start(random), context + 1);
      windows.insert(windows.end(), window.begin(), window.end() - 1);
      next.insert(next.end(), window.begin() + 1, window.end());
    }
    float loss = 0;
    gpt::zero_grads(*grads);
    gpt::forward_backward(params, {.text = windows, .next = next}, {.loss = loss}, *grads, workspace)
        .or_exit();
    optimiser.step().or_exit();
    progress.advance(loss / std::numbers::ln2);
  }
}

double bits_per_byte(const gpt::Prepared& model, Text text) {
  gpt::test::Workspace workspace;
  const std::size_t windows = (text.size() - 1) / context;
  double sum = 0;
  for (std::size_t i = 0; i < windows; ++i) {
    const Text window = text.subspan(i * context, context + 1);
    float loss = 0;
    gpt::test::infer(model, {.text = window.first(context), .next = window.last(context)}, {.loss = loss},
                     workspace)
        .or_exit();
    sum += loss;
  }
  return sum / static_cast<double>(windows) / std::numbers::ln2;
}

void write(const gpt::Prepared& model, Text prompt, int length) {
  gpt::write::Workspace workspace;
  std::vector<std::uint8_t> text(prompt.begin(), prompt.end());
  std::array<float, 256> chances{};
  std::mt19937 random;
  for (int i = 0; i < length; ++i) {
    gpt::write::infer(model, {.text = Text(text).last(context)}, {.chances = chances}, workspace).or_exit();
    text.push_back(std::discrete_distribution<int>(chances.begin(), chances.end())(random));
    std::putchar(text.back());
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::string path = "/usr/share/common-licenses/GPL-3";
  int steps = 1000;
  int threads = 2;
  int length = 500;
  sample::parse_options(argc, argv,
                        {{"--text", &path, "The file to learn from"},
                         {"--steps", &steps, "Batches to train on"},
                         {"--threads", &threads, "Threads to train with"},
                         {"--length", &length, "Bytes to write"}});
  if (!std::filesystem::is_regular_file(path)) sample::fail(path + " is not a file");
  std::ifstream file(path, std::ios::binary);
  const std::vector<std::uint8_t> text(std::istreambuf_iterator<char>(file), {});
  if (text.size() < 1000) sample::fail("cannot read at least 1,000 bytes from " + path);
  const Text unseen = Text(text).last(text.size() / 10);

  auto params = std::make_unique<gpt::Params>();
  gpt::init(*params, 1);
  train(*params, Text(text).first(text.size() - unseen.size()), steps, threads);

  auto model = std::make_unique<gpt::Prepared>();
  gpt::prepare(*params, *model).or_exit();
  write(*model, Text(text).first(context), length);
  std::printf("\n\nbits per byte on the unseen last tenth: %.2f\n", bits_per_byte(*model, unseen));
}
