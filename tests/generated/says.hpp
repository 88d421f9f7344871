#pragma once

#include <string_view>

#include "ingot/status.hpp"
#include "tests/support/catch.hpp"

// Whether the call failed, with these words in its message.
inline bool says(ingot::Status status, std::string_view words) {
  UNSCOPED_INFO(status.message());
  return !status && std::string_view(status.message()).find(words) != std::string_view::npos;
}
