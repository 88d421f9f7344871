#pragma once

namespace ingot {

// What a generated call returns. It owns nothing: the message has static storage.
class [[nodiscard]] Status {
 public:
  constexpr Status() = default;
  static constexpr Status failure(const char* message) { return Status(message); }

  constexpr explicit operator bool() const { return message_ == nullptr; }
  [[nodiscard]] constexpr const char* message() const { return message_ == nullptr ? "ok" : message_; }

 private:
  constexpr explicit Status(const char* message) : message_(message) {}

  const char* message_ = nullptr;
};

}  // namespace ingot
