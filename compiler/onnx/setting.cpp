#include "compiler/onnx/setting.hpp"

#include "compiler/onnx/json_text.hpp"
#include "compiler/reader/syntax.hpp"
#include "ir/graph/build.hpp"

namespace ingot::onnx_import {
namespace {

void append_number(ir::Attribute& list, const Scalar& number, DType dtype) {
  if (number.varying) list.varying[list.numbers.size()] = number.varying->numerator;
  list.numbers.push_back(is_float(dtype) ? ir::Literal::of(number.real)
                                         : ir::Literal{number.real, number.integer});
}

}  // namespace

Setting::Setting(const Shape& sizes) : value{.shape = sizes}, text(json(sizes)) {
  for (const Dim& size : sizes) append_number(value, Scalar::of(size), DType::i64);
}

Setting::Setting(const Scalar& number, DType dtype) : text(json(number, dtype)) {
  append_number(value, number, dtype);
}

Setting::Setting(DType dtype) : value{.text = std::string(name_of(dtype))}, text(json(dtype)) {}

Setting Setting::yes() {
  Setting flag(Index{1});
  flag.text = "true";
  return flag;
}

std::map<std::string_view, ir::Attribute> attributes_for(const ir::Op& op, const Attributes& given) {
  using Rule = ir::AttributeRule;
  static const std::string file = "the op table";
  static const compiler::DimTable no_dims(compiler::parse_json("{}", file), {});
  std::map<std::string_view, ir::Attribute> all;
  for (const auto& [key, setting] : given) all[key] = setting.value;
  for (const Rule& rule : op.attributes) {
    if (rule.kind == Rule::function) all[rule.name] = {};  // The draft hands it over, and it has no name yet.
    if (rule.kind == Rule::shape || rule.kind == Rule::new_shape) {
      for (const Dim& size : all.at(rule.name).shape) ir::checked_size(size);
    }
    if (all.contains(rule.name) || rule.fallback == Rule::optional || rule.fallback == Rule::required)
      continue;
    all[rule.name] = compiler::parse_attribute(compiler::parse_json(rule.fallback, file), rule.kind, no_dims);
  }
  return all;
}

}  // namespace ingot::onnx_import
