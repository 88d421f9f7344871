// Teaches a WaveNet an overdrive from whole clips, and then plays a sound through the same graph, block by
// block.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>

#include "audio.hpp"
#include "common/options.hpp"
#include "common/progress.hpp"
#include "ingot/training.hpp"
#include "wavenet.hpp"

namespace {

using sample::Signal;

constexpr int clip_length = 4096;

void train(wavenet::Params& params, int steps, std::mt19937& random) {
  auto grads = std::make_unique<wavenet::Grads>();
  auto unused = std::make_unique<wavenet::State>();  // only the entry `live` reads and updates it
  wavenet::Workspace workspace{{.dims = {.time = clip_length}}};
  const ingot::AdamW method{.learning_rate = ingot::Schedule::cosine(5e-3, 0, steps), .weight_decay = 0};
  ingot::Optimiser optimiser{params, *grads, method, {.max_grad_norm = 0.1}};

  sample::Progress progress(steps, "loss");
  for (int step = 0; step < steps; ++step) {
    Signal dry;
    Signal wet;
    for (int row = 0; row < wavenet::max_batch; ++row) {
      const Signal clip = sample::plucks(2, clip_length / 2, random);
      const Signal target = sample::overdrive(clip);
      dry.insert(dry.end(), clip.begin(), clip.end());
      wet.insert(wet.end(), target.begin(), target.end());
    }
    float loss = 0;
    wavenet::zero_grads(*grads);
    wavenet::forward_backward(params, *unused, {.sound = dry, .target = wet, .dims = {.time = clip_length}},
                              {.loss = loss}, *grads, workspace)
        .or_exit();
    optimiser.step().or_exit();
    progress.advance(loss);
  }
}

// The loop's body is what an audio callback would run: it works in place, takes no lock and allocates
// nothing.
void play(const wavenet::Prepared& model, std::span<float> signal, int block_size) {
  auto state = std::make_unique<wavenet::State>();
  wavenet::live::Workspace workspace{{.dims = {.batch = 1, .time = block_size}}};
  for (std::span<float> block; !signal.empty(); signal = signal.subspan(block.size())) {
    block = signal.first(std::min<std::size_t>(block_size, signal.size()));
    wavenet::live::infer(model, *state, {.sound = block, .dims = {.batch = 1}}, {.out1 = block}, workspace)
        .or_exit();
  }
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 500;
  int block_size = 64;
  std::string input;
  std::string output = "distorted.wav";
  sample::parse_options(argc, argv,
                        {{"--steps", &steps, "Batches to train on"},
                         {"--block", &block_size, "Samples to play in each call"},
                         {"--input", &input, "The WAV file to process; without one, some plucked notes"},
                         {"--output", &output, "The WAV file to write"}});
  std::mt19937 random;
  sample::Sound sound = input.empty() ? sample::Sound{.channels = {sample::plucks(12, 11025, random)}}
                                      : sample::read_sound(input);

  auto params = std::make_unique<wavenet::Params>();
  wavenet::init(*params, 1);
  train(*params, steps, random);
  auto model = std::make_unique<wavenet::Prepared>();
  wavenet::prepare(*params, *model).or_exit();

  double error = 0;
  double energy = 0;
  for (Signal& channel : sound.channels) {
    const Signal target = sample::overdrive(channel);
    play(*model, channel, block_size);
    for (std::size_t i = 0; i < target.size(); ++i) {
      error += std::pow(channel[i] - target[i], 2);
      energy += std::pow(target[i], 2);
    }
  }
  sample::write_wav(output, sound);
  std::printf("wrote %s\n", output.c_str());
  std::printf("error-to-signal ratio against the real effect: %.3f%%\n", 100 * error / energy);
}
