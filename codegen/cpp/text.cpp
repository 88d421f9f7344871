#include "codegen/cpp/text.hpp"

#include <cmath>

#include "codegen/cpp/names.hpp"

namespace ingot::codegen {

void Text::add(std::string_view text) {
  lines_.push_back(text.empty() ? "" : std::string(2 * depth_, ' ') + std::string(text));
}

void Text::close(std::string_view last) {
  --depth_;
  add(last);
}

void Text::list(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
                std::string_view continued) {
  constexpr std::size_t width = 104;
  std::string text(head);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += ',';
    if (text.size() + items[i].size() + 2 * depth_ > width && text.size() > continued.size()) {
      add(std::exchange(text, continued));
    } else if (i > 0) {
      text += ' ';
    }
    text += items[i];
  }
  add(text + std::string(tail));
}

void Text::blank() {
  if (!lines_.empty() && !lines_.back().empty()) add("");
}

void Text::append(const Text& other) {
  for (const std::string& line : other.lines_) add(line);
}

std::string Text::str() const { return fmt::format("{}\n", fmt::join(lines_, "\n")); }

std::string literal(ir::Number number, DType dtype) {
  if (ir::is_narrow_float(dtype)) {
    const int bits = dtype == DType::f16 ? f16(number.real()).bits : bf16(number.real()).bits;
    return fmt::format("ingot::with_bits<{}, {:#06x}>", cpp_type(dtype), bits);
  }
  std::string digits = to_string(number, dtype);
  if (ir::is_real(dtype)) {
    const double x = number.real();
    if (std::isnan(x)) return fmt::format("ingot::not_a_number<{}>", cpp_type(dtype));
    if (std::isinf(x)) return fmt::format("{}ingot::infinity<{}>", x < 0 ? "-" : "", cpp_type(dtype));
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return dtype == DType::f32 ? digits + 'F' : digits;
  }
  if (dtype == DType::boolean || (dtype == DType::i32 && number.integer() != INT32_MIN)) return digits;
  return fmt::format("{}{{{}}}", cpp_type(dtype), number.integer() == INT64_MIN ? "INT64_MIN" : digits);
}

}  // namespace ingot::codegen
