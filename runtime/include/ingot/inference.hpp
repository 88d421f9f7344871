// What generated inference functions take and give, beside spans.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ingot/scalar.hpp"

namespace ingot {

// What a move does to one index input. -1 is an empty slot, and a repeated feature counts each time.
struct FeatureChange {
  std::span<const std::int32_t> added{};
  std::span<const std::int32_t> removed{};
};

// Weights that were NaN, or beyond the integer type that `prepare` cast them to.
struct Saturation {
  std::string_view parameter{};  // with commas between them, where the node reads several
  std::string_view node{};
  std::int64_t count = 0;

  bool operator==(const Saturation&) const = default;
};

// A Prepared's record of saturated weights, with room for every cast.
template <std::size_t Casts>
struct SaturationLog {
  std::array<Saturation, Casts> items{};
  std::size_t size = 0;

  // Several entries may reach one cast.
  void add(const Saturation& found) {
    bool is_news = found.count > 0;
    for (std::size_t i = 0; i < size; ++i) is_news = is_news && items[i] != found;
    if (is_news) items[size++] = found;
  }
};

}  // namespace ingot
