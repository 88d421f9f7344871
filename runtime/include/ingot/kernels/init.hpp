// The parameters' initial values. `init` has no way to refuse a CPU, so all of this runs on any.
#pragma once

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// `count` numbers of `Parts` parts each. The imaginary part of a complex one is zero.
template <int Parts, class T>
[[gnu::noinline]] INGOT_ANY_CPU void fill_constant(void* numbers, Index count, T value) {
  for (Index i = 0; i < count * Parts; ++i) static_cast<T*>(numbers)[i] = i % Parts == 0 ? value : T{};
}

consteval std::int64_t stream_of(std::string_view name) { return scalar::hash(name); }

// Random values, which depend on the seed and the parameter's name alone.
class Draws {
 public:
  [[gnu::noinline]] INGOT_ANY_CPU Draws(std::uint64_t seed, std::int64_t name)
      : stream_(random_bits(seed, static_cast<std::uint64_t>(name))) {}

  template <class T>
  [[gnu::noinline]] INGOT_ANY_CPU void uniform(void* elements, Index count, double low, double high) {
    for (Index i = 0; i < count; ++i)
      static_cast<T*>(elements)[i] = stored<T>(__builtin_fma(next(), high - low, low));
  }

  // Box and Muller's transform.
  template <class T>
  [[gnu::noinline]] INGOT_ANY_CPU void normal(void* elements, Index count, double mean, double deviation) {
    constexpr double turn = 6.283185307179586;
    for (Index i = 0; i < count; ++i) {
      const double radius = __builtin_sqrt(-2 * __builtin_log(1 - next()));
      static_cast<T*>(elements)[i] =
          stored<T>(__builtin_fma(radius * __builtin_cos(turn * next()), deviation, mean));
    }
  }

  // A copy of scalar::random_bits, which cannot be called here because it is built for -march.
  INGOT_ANY_CPU static constexpr std::uint64_t random_bits(std::uint64_t stream, std::uint64_t counter) {
    std::uint64_t z = stream + (counter + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  }

 private:
  // In [0, 1).
  INGOT_ANY_CPU double next() {
    return static_cast<double>(random_bits(stream_, counter_++) >> 11U) * 0x1p-53;
  }

  // Integers saturate. Denormals become zero, so that the caller's floating-point mode makes no difference.
  template <class T>
  INGOT_ANY_CPU static T stored(double x) {
    [[maybe_unused]] constexpr T least = std::numeric_limits<T>::min();
    [[maybe_unused]] constexpr T most = std::numeric_limits<T>::max();
    if constexpr (std::is_floating_point_v<T>) {
      if (__builtin_fabs(x) < least) return 0;
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      if (x <= static_cast<double>(least)) return least;
      if (!(x < static_cast<double>(most))) return most;
    }
    return static_cast<T>(x);
  }

  std::uint64_t stream_;
  std::uint64_t counter_ = 0;
};

static_assert(static_cast<std::int64_t>(Draws::random_bits(1, 2)) == scalar::random_bits(1, 2));

}  // namespace INGOT_ISA
}  // namespace ingot::rt
