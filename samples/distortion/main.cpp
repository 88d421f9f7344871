// Teaches an LSTM an overdrive from short clips, and then plays a sound through it, one sample per call.
#include <cmath>
#include <cstdio>
#include <memory>

#include "audio.hpp"
#include "common/options.hpp"
#include "common/progress.hpp"
#include "ingot/training.hpp"
#include "lstm.hpp"

namespace {

using sample::Signal;

constexpr int clip_length = 2048;

void train(lstm::Params& params, int steps, std::mt19937& random) {
  auto grads = std::make_unique<lstm::Grads>();
  lstm::State unused;  // only `play` reads and updates it
  lstm::Workspace workspace;
  const ingot::AdamW method{.learning_rate = ingot::Schedule::cosine(2e-2, 0, steps), .weight_decay = 0};
  ingot::Optimiser optimiser{params, *grads, method, {.max_grad_norm = 0.1}};

  sample::Progress progress(steps, "loss");
  for (int step = 0; step < steps; ++step) {
    Signal dry;
    Signal wet;
    for (int row = 0; row < lstm::max_batch; ++row) {
      const Signal clip = sample::plucks(2, clip_length / 2, random);
      const Signal target = sample::overdrive(clip);
      dry.insert(dry.end(), clip.begin(), clip.end());
      wet.insert(wet.end(), target.begin(), target.end());
    }
    float loss = 0;
    lstm::zero_grads(*grads);
    lstm::forward_backward(params, unused, {.dry = dry, .wet = wet}, {.loss = loss}, *grads, workspace)
        .or_exit();
    optimiser.step().or_exit();
    progress.advance(loss);
  }
}

// The loop's body is what an audio callback would run: it takes no lock and allocates nothing.
Signal play(const lstm::Prepared& model, const Signal& dry) {
  lstm::State state;
  lstm::play::Workspace workspace;
  Signal wet(dry.size());
  for (std::size_t i = 0; i < dry.size(); ++i) {
    lstm::play::infer(model, state, {.sample = dry[i]}, {.step_y = wet[i]}, workspace).or_exit();
  }
  return wet;
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 1000;
  std::string input;
  std::string output = "distorted.wav";
  sample::parse_options(argc, argv,
                        {{"--steps", &steps, "Batches to train on"},
                         {"--input", &input, "The WAV file to process; without one, some plucked notes"},
                         {"--output", &output, "The WAV file to write"}});
  std::mt19937 random;
  sample::Sound sound = input.empty() ? sample::Sound{.channels = {sample::plucks(12, 11025, random)}}
                                      : sample::read_sound(input);

  auto params = std::make_unique<lstm::Params>();
  lstm::init(*params, 1);
  train(*params, steps, random);
  auto model = std::make_unique<lstm::Prepared>();
  lstm::prepare(*params, *model).or_exit();

  double error = 0;
  double energy = 0;
  for (Signal& channel : sound.channels) {
    const Signal target = sample::overdrive(channel);
    channel = play(*model, channel);
    for (std::size_t i = 0; i < target.size(); ++i) {
      error += std::pow(channel[i] - target[i], 2);
      energy += std::pow(target[i], 2);
    }
  }
  sample::write_wav(output, sound);
  std::printf("wrote %s\n", output.c_str());
  std::printf("error-to-signal ratio against the real effect: %.3f%%\n", 100 * error / energy);
}
