// What the readers of graphs, models and options share.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace ingot::compiler {

// UTF-8's, which some editors put at the start of a file.
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// The number that all of `text` spells, if T can hold it. An integer may be given a base.
template <class T>
std::optional<T> number_from(std::string_view text, auto... base) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace ingot::compiler
