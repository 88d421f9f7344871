// The failure of a `prepare` in which weights saturated.
#pragma once

#include "ingot/inference.hpp"
#include "ingot/status.hpp"

namespace ingot::rt {

// A copy of `text` that never changes or goes, as a Status needs; null once there is no more room. Equal
// texts share a copy, so a failure that repeats takes no further room.
static inline const char* lasting_copy(std::string_view text) {
  static std::array<char, std::size_t{16} * 1024> copies;
  static std::size_t used;
  static bool is_locked;
  while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE)) {
  }
  std::size_t start = std::string_view(copies.data(), used).find(text);
  if (start == std::string_view::npos && used + text.size() < copies.size()) {
    start = used;
    used += text.copy(&copies[start], text.size()) + 1;
  }
  __atomic_clear(&is_locked, __ATOMIC_RELEASE);
  return start == std::string_view::npos ? nullptr : &copies[start];
}

static inline Status saturation_failure(std::span<const Saturation> found) {
  constexpr std::size_t longest_list = 900;
  std::array<char, longest_list + 124> text{};
  std::size_t size = 0;
  const auto append = [&](auto... pieces) {
    ((size += std::string_view(pieces).copy(text.data() + size, text.size() - size)), ...);
  };
  append("weights saturate when cast to integers:");
  for (const Saturation& cast : found) {
    if (size + cast.parameter.size() + cast.node.size() > longest_list) {
      append(" and more;");
      break;
    }
    append(" '", cast.parameter, "' in node '", cast.node, "';");
  }
  append(" keep them in range or, if clipping is meant, clamp them before the cast");
  const char* message = lasting_copy({text.data(), size});
  return Status::failure(message != nullptr ? message : "weights saturate: `saturated` names them",
                         Status::Code::bad_data);
}

}  // namespace ingot::rt
