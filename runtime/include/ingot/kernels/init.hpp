// Random initial values, which depend on the seed and the parameter's name alone.
#pragma once

#include <cmath>

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

class Draws {
 public:
  Draws(std::uint64_t seed, std::string_view name)
      : stream_(scalar::random_bits(static_cast<std::int64_t>(seed), scalar::hash(name))) {}

  template <class T>
  [[gnu::noinline]] void uniform(T* elements, Index count, double low, double high) {
    for (Index i = 0; i < count; ++i) elements[i] = scalar::cast<T>(std::fma(next(), high - low, low));
  }

  // Box and Muller's transform.
  template <class T>
  [[gnu::noinline]] void normal(T* elements, Index count, double mean, double deviation) {
    constexpr double turn = 6.283185307179586;
    for (Index i = 0; i < count; ++i) {
      const double radius = std::sqrt(-2 * std::log(1 - next()));
      elements[i] = scalar::cast<T>(std::fma(radius * std::cos(turn * next()), deviation, mean));
    }
  }

 private:
  double next() { return scalar::unit_interval<double>(scalar::random_bits(stream_, counter_++)); }

  std::int64_t stream_;
  std::int64_t counter_ = 0;
};

}  // namespace INGOT_ISA
}  // namespace ingot::rt
