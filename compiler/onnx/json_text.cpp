#include "compiler/onnx/json_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace ingot::onnx_import {

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string quoted_names(const std::vector<std::string>& names) { return "'" + joined(names, "', '") + "'"; }

std::string json(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return quoted + '"';
}

std::string json(Index number) { return std::to_string(number); }

std::string json(DType dtype) { return json(name_of(dtype)); }

std::string json(const Scalar& number, DType dtype) {
  if (number.varying) return json(number.varying->numerator);
  if (!is_float(dtype)) return json(number.integer);
  if (std::isnan(number.real)) return json("nan");
  if (std::isinf(number.real)) return json(number.real > 0 ? "inf" : "-inf");
  if (number.real == 0 && std::signbit(number.real)) return "-0.0";
  return dtype == DType::f32 ? fmt::format("{}", static_cast<float>(number.real))
                             : fmt::format("{}", number.real);
}

std::string json(const Ints& numbers) { return json(shape_of(numbers)); }

std::string json(const Dim& size) { return size.is_fixed() ? json(size.fixed()) : json(to_string(size)); }

std::string json(const Shape& sizes) {
  std::vector<std::string> items;
  for (const Dim& size : sizes) items.push_back(json(size));
  return json_list(items);
}

std::string json_list(const std::vector<std::string>& items) { return "[" + joined(items, ", ") + "]"; }

}  // namespace ingot::onnx_import
