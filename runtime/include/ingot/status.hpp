#pragma once

#include <cstdio>
#include <cstdlib>

namespace ingot {

// What a generated call returns. It owns nothing: the message has static storage.
class [[nodiscard]] Status {
 public:
  constexpr Status() = default;
  static constexpr Status failure(const char* message) { return Status(message); }

  constexpr explicit operator bool() const { return message_ == nullptr; }
  [[nodiscard]] constexpr const char* message() const { return message_ == nullptr ? "ok" : message_; }

  // For programs with nothing better to do on a failure: prints it, and exits with status 1.
  void or_exit() const {
    if (message_ == nullptr) return;
    std::fprintf(stderr, "error: %s\n", message_);
    std::exit(1);
  }

 private:
  constexpr explicit Status(const char* message) : message_(message) {}

  const char* message_ = nullptr;
};

}  // namespace ingot
