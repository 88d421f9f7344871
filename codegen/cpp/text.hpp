// Lines of C++, and how numbers are spelled in them.
#pragma once

#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "ir/shape/number.hpp"

namespace ingot::codegen {

class Text {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }
  // A line after which the rest is indented, until `close`.
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    line(format, std::forward<Args>(args)...);
    ++depth_;
  }
  void close(std::string_view last = "}");
  // `head`, the items with commas between them, and `tail`, wrapped where the line is full.
  void list(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
            std::string_view continued = "    ");
  void blank();
  void append(const Text& other);
  void indent() { ++depth_; }

  [[nodiscard]] std::string str() const;

 private:
  void add(std::string_view text);

  std::vector<std::string> lines_;
  std::size_t depth_ = 0;
};

// An expression of exactly the dtype's C++ type.
std::string literal(ir::Number number, DType dtype);

}  // namespace ingot::codegen
