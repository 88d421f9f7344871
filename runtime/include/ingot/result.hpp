#pragma once

#include <optional>
#include <string>
#include <utility>

#include "ingot/status.hpp"

namespace ingot {

// Reads like Status, but owns its message, which can therefore name files and tensors.
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(Status status) {
    if (!status) message_ = status.message();
  }
  static Result failure(std::string message) {
    Result result;
    result.message_ = std::move(message);
    return result;
  }

  explicit operator bool() const { return !message_; }
  [[nodiscard]] const char* message() const { return message_ ? message_->c_str() : "ok"; }
  void or_exit() const {
    if (message_) Status::failure(message()).or_exit();
  }

 private:
  std::optional<std::string> message_;
};

}  // namespace ingot
