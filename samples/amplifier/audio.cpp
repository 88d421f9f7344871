#include "audio.hpp"

#include <cmath>
#include <sndfile.hh>

#include "common/options.hpp"

namespace sample {

// Karplus and Strong's string: a burst of noise goes round a loop that dulls it.
Signal plucks(int notes, int note_length, std::mt19937& random) {
  Signal signal;
  for (int note = 0; note < notes; ++note) {
    const int period = std::uniform_int_distribution(50, 500)(random);
    const float strength = std::uniform_real_distribution(0.05F, 1.0F)(random);
    std::uniform_real_distribution noise(-strength, strength);
    const float smoothness = std::uniform_real_distribution(0.0F, 0.98F)(random);
    float burst = 0;
    for (int i = 0; i < note_length; ++i) {
      burst = smoothness * burst + std::sqrt(1 - smoothness * smoothness) * 0.5F * noise(random);
      signal.push_back(i <= period ? burst : 0.495F * (signal.end()[-period] + signal.end()[-period - 1]));
    }
  }
  return signal;
}

Signal overdrive(std::span<const float> dry) {
  Signal wet;
  float loudness = 0;
  float tone = 0;
  for (const float x : dry) {
    loudness += 0.02F * (std::abs(x) - loudness);
    tone += 0.3F * (0.8F * std::tanh(10 * x / (1 + 8 * loudness)) - tone);
    wet.push_back(tone);
  }
  return wet;
}

Sound read_sound(const std::string& path) {
  SndfileHandle file(path);
  if (file.error() != 0) fail("cannot read " + path + ": " + file.strError());
  Sound sound{file.samplerate(), std::vector<Signal>(file.channels())};
  for (Signal frame(file.channels()); file.readf(frame.data(), 1) == 1;) {
    for (std::size_t channel = 0; channel < frame.size(); ++channel)
      sound.channels[channel].push_back(frame[channel]);
  }
  if (sound.channels[0].empty()) fail(path + " has no samples");
  return sound;
}

void write_wav(const std::string& path, const Sound& sound) {
  Signal frames;
  for (std::size_t i = 0; i < sound.channels[0].size(); ++i) {
    for (const Signal& channel : sound.channels) frames.push_back(channel[i]);
  }
  SndfileHandle file(path, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_FLOAT,
                     static_cast<int>(sound.channels.size()), sound.rate);
  if (file.error() != 0 || file.write(frames.data(), std::ssize(frames)) != std::ssize(frames))
    fail("cannot write " + path + ": " + file.strError());
}

}  // namespace sample
