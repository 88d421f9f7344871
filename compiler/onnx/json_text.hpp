// Values spelled as the graph format spells them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/onnx/known.hpp"

namespace ingot::onnx_import {

std::string joined(const std::vector<std::string>& items, std::string_view separator);
std::string quoted_names(const std::vector<std::string>& names);  // as in a message: 'a', 'b'

std::string json(std::string_view text);
std::string json(Index number);
std::string json(DType dtype);
std::string json(const Scalar& number, DType dtype);
std::string json(const Ints& numbers);
std::string json(const Dim& size);
std::string json(const Shape& sizes);
std::string json_list(const std::vector<std::string>& items);

}  // namespace ingot::onnx_import
