#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace ingot {

// What a generated call returns. It owns nothing: the message has static storage.
class [[nodiscard]] Status {
 public:
  // A call that is refused has written nothing.
  enum class Code : std::uint8_t { ok, refused, bad_data, old_cpu, no_memory };

  constexpr Status() = default;
  static constexpr Status failure(const char* message, Code code = Code::refused) { return {message, code}; }

  constexpr explicit operator bool() const { return message_ == nullptr; }
  [[nodiscard]] constexpr Code code() const { return code_; }
  [[nodiscard]] constexpr const char* message() const { return message_ == nullptr ? "ok" : message_; }

  // For programs with nothing better to do on a failure: prints it, and exits with status 1.
  void or_exit() const {
    if (message_ == nullptr) return;
    std::fprintf(stderr, "error: %s\n", message_);
    std::exit(1);
  }

 private:
  constexpr Status(const char* message, Code code) : message_(message), code_(code) {}

  const char* message_ = nullptr;
  Code code_ = Code::ok;
};

}  // namespace ingot
