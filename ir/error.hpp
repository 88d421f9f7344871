#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace ingot::ir {

struct Location {
  std::string file{};  // empty when unknown
  int line = 0;        // from 1; 0 when the whole file is meant
  int column = 0;      // from 1, in bytes
};

// A fault in what the user gave us. A fault in Ingot itself is a std::logic_error.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, Location location = {})
      : std::runtime_error(message), location_(std::move(location)) {}

  [[nodiscard]] const Location& location() const { return location_; }

 private:
  Location location_;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ingot::ir
