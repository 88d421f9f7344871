// A fast 64-bit checksum. It notices accidents, and is no defence against forgery.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace ingot::detail {

// Each step is one-to-one, so a change within one word always changes the sum.
class Checksum {
 public:
  Checksum& add(std::uint64_t word) {
    sum_ = mixed(sum_, word);
    return *this;
  }

  Checksum& add(std::span<const std::byte> bytes) {
    constexpr std::size_t lane_count = 4;  // whose multiplications overlap
    std::uint64_t lanes[lane_count] = {1, 2, 3, 4};
    add(bytes.size());
    constexpr std::size_t round_bytes = sizeof lanes;
    for (; bytes.size() >= round_bytes; bytes = bytes.subspan(round_bytes)) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < lane_count; ++i) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data() + i * sizeof word, sizeof word);
        lanes[i] = mixed(lanes[i], word);
      }
    }
    for (const std::uint64_t lane : lanes) add(lane);
    for (const std::byte rest : bytes) add(static_cast<std::uint64_t>(rest));
    return *this;
  }

  Checksum& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }

  [[nodiscard]] std::uint64_t value() const { return sum_; }

 private:
  static std::uint64_t mixed(std::uint64_t sum, std::uint64_t word) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return std::rotl((sum ^ word) * golden_ratio, 29) * golden_ratio;
  }

  std::uint64_t sum_ = 1;
};

}  // namespace ingot::detail
