#include "ir/shape/type.hpp"

#include <array>

namespace ingot::ir {

Type Type::stored() const {
  Type result{part_of(dtype), shape};
  if (is_complex(dtype)) result.shape.push_back(2);
  return result;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::optional<DType> parse_dtype(std::string_view name) {
  constexpr std::array numpy = {"float32", "float64", "int8",      "uint8",      "int16",   "int32",
                                "int64",   "bool",    "complex64", "complex128", "float16", "bfloat16"};
  const std::string lower = lowercase(name);
  for (std::size_t i = 0; i < numpy.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (lower == name_of(dtype) || lower == numpy[i]) return dtype;
  }
  return std::nullopt;
}

std::string to_string(const Type& type) { return std::string(name_of(type.dtype)) + to_string(type.shape); }

}  // namespace ingot::ir
