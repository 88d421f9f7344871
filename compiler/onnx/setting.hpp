// The value of one attribute of a node, both as the op table takes it and as JSON.
#pragma once

#include "compiler/onnx/known.hpp"
#include "ir/ops/call.hpp"

namespace ingot::onnx_import {

struct Setting {
  Setting(const Shape& sizes);
  Setting(const Ints& numbers) : Setting(shape_of(numbers)) {}
  Setting(const Dim& size) : Setting(Scalar::of(size), DType::i64) {}
  Setting(Index number) : Setting(Dim(number)) {}
  Setting(const Scalar& number, DType dtype);
  Setting(DType dtype);
  static Setting yes();
  static Setting real(double number) { return {{.real = number}, DType::f32}; }  // as ONNX's attributes are

  ir::Attribute value;
  std::string text;
};

using Attributes = std::vector<std::pair<std::string_view, Setting>>;

// With the op's defaults for those that are left out.
std::map<std::string_view, ir::Attribute> attributes_for(const ir::Op& op, const Attributes& given);

}  // namespace ingot::onnx_import
