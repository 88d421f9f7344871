// The classic control problem: a pole hinged on a cart, which is pushed left or right 50 times a second.
#pragma once

#include <array>
#include <cmath>
#include <random>

namespace sample {

// The cart's position and speed, and the pole's angle from upright and its spin.
using Motion = std::array<float, 4>;

inline Motion after_tick(const Motion& motion, float force) {
  constexpr float gravity = 9.8F;
  constexpr float total_mass = 1.1F;
  constexpr float pole_mass = 0.1F;
  constexpr float half_length = 0.5F;
  constexpr float tick = 0.02F;
  const auto [position, speed, angle, spin] = motion;
  const float sine = std::sin(angle);
  const float cosine = std::cos(angle);
  const float drive = (force + pole_mass * half_length * spin * spin * sine) / total_mass;
  const float spin_rate = (gravity * sine - cosine * drive) /
                          (half_length * (4.0F / 3 - pole_mass * cosine * cosine / total_mass));
  const float acceleration = drive - pole_mass * half_length * spin_rate * cosine / total_mass;
  return {position + tick * speed, speed + tick * acceleration, angle + tick * spin, spin + tick * spin_rate};
}

class CartPole {
 public:
  static constexpr int time_limit = 500;

  explicit CartPole(std::mt19937& random) {
    for (float& x : state_) x = std::uniform_real_distribution(-0.05F, 0.05F)(random);
  }

  void push(bool right) {
    state_ = after_tick(state_, right ? 10.0F : -10.0F);
    ++time_;
  }

  [[nodiscard]] const Motion& observation() const { return state_; }
  [[nodiscard]] int time() const { return time_; }
  // The cart has left the track, or the pole leans by over 12 degrees.
  [[nodiscard]] bool failed() const { return std::abs(state_[0]) > 2.4F || std::abs(state_[2]) > 0.2094F; }
  [[nodiscard]] bool ended() const { return failed() || time_ == time_limit; }

 private:
  Motion state_{};
  int time_ = 0;
};

}  // namespace sample
