// Sounds, the effect to learn, and sound files.
#pragma once

#include <random>
#include <span>
#include <string>
#include <vector>

namespace sample {

using Signal = std::vector<float>;

struct Sound {
  int rate = 44100;
  std::vector<Signal> channels{};
};

// Plucked strings of random pitch and strength, a new one every `note_length` samples.
Signal plucks(int notes, int note_length, std::mt19937& random);

// An overdrive whose gain sags after a loud passage, and then a tone filter. Both remember earlier samples.
Signal overdrive(std::span<const float> dry);

// These exit if they fail.
Sound read_sound(const std::string& path);
void write_wav(const std::string& path, const Sound& sound);

}  // namespace sample
