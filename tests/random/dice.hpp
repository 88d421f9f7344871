#pragma once

#include <initializer_list>
#include <iterator>

#include "ingot/scalar.hpp"

namespace ingot::hunt {

// Unlike the standard distributions, it gives the same numbers everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(static_cast<std::int64_t>(seed)) {}

  Index between(Index low, Index high) {
    const auto bits = static_cast<std::uint64_t>(scalar::random_bits(seed_, throws_++));
    return low + static_cast<Index>((bits >> 8) % static_cast<std::uint64_t>(high - low + 1));
  }
  bool percent(Index chance) { return between(0, 99) < chance; }

  template <class Range>
  auto pick(const Range& range) {
    return *(std::begin(range) + between(0, std::ssize(range) - 1));
  }
  template <class T>
  T pick(std::initializer_list<T> list) {
    return pick<std::initializer_list<T>>(list);
  }

 private:
  std::int64_t seed_;
  std::int64_t throws_ = 0;
};

}  // namespace ingot::hunt
