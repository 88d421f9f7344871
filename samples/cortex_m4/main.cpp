// Tells the pitch of a tone on a microcontroller, with no heap and with the weights in flash.
#include <cmath>

#include "board.hpp"
#include "pitch.hpp"

constexpr ingot::WorkspaceOptions one_window{.batch = 1, .serves = ingot::Serves::infer};
constexpr float sample_rate = 8000;
constexpr int multiply_adds = 32 * 64 + 64 * 32 + 32;

bool board::run() {
  static std::array<std::byte, pitch::Workspace::bytes(one_window)> memory;
  pitch::Workspace workspace{memory, one_window};

  for (const std::int32_t tone : {440, 880, 1320}) {
    std::array<float, 32> window{};
    for (std::size_t i = 0; i < window.size(); ++i)
      window[i] = std::sin(6.2831853F * static_cast<float>(tone) * static_cast<float>(i) / sample_rate);

    float hertz = 0;
    const std::int32_t before = instructions();
    const auto status =
        pitch::infer(pitch::embedded_prepared(), {.window = window}, {.hertz = hertz}, workspace);
    const std::int32_t taken = instructions() - before;
    if (!status) return print(status.message()), false;

    print(tone), print(" Hz sounds like "), print(static_cast<std::int32_t>(hertz)), print(", in ");
    print(taken), print(" instructions for "), print(multiply_adds), print(" multiply-adds\n");
  }
  return true;
}
