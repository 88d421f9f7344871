#include "compiler/reader/syntax.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

using Rule = ir::AttributeRule;

ir::Attribute parse_shape(const Json& json, Index least, const DimTable& dims) {
  ir::Shape shape;
  if (std::ssize(json.elements()) > ir::limits::rank)
    json.must_be(fmt::format("of rank {} at most", ir::limits::rank));
  for (const Json& item : json.elements()) {
    const ir::Dim size =
        item.kind == Json::string || item.kind == Json::number ? dims.parse(item) : least - 1;
    if (!size.is_fixed() && size.min() < 0)
      fail_at(item.place, "the size {} can be negative; narrow the range of its dims", to_string(size));
    if (size.min() < (item.kind == Json::number ? least : 0) || size.max() > ir::limits::axis)
      fail_at(item.place,
              "a size must be an integer from {} to {}, or an expression of dims such as \"batch\"", least,
              ir::limits::axis);
    shape.push_back(size);
  }
  return {.shape = shape};
}

ir::Literal element(const Json& json) {
  return json.kind == Json::boolean ? json.literal : json.any_number();
}

void flatten(const Json& json, std::size_t axis, ir::Attribute& tensor) {
  const bool is_list = json.kind == Json::array;
  if (is_list != (axis < tensor.shape.size()) || (is_list && std::ssize(json.items) != tensor.shape[axis])) {
    fail_at(json.place, "these lists are ragged: the first ones give the shape {}",
            ir::to_string(tensor.shape));
  }
  if (!is_list) tensor.numbers.push_back(element(json));
  for (const Json& item : json.items) flatten(item, axis + 1, tensor);
}

ir::Attribute parse_tensor(const Json& json) {
  ir::Attribute tensor;
  for (const Json* level = &json; level != nullptr && level->kind == Json::array;) {
    tensor.shape.push_back(std::ssize(level->items));
    level = level->items.empty() ? nullptr : level->items.data();
  }
  flatten(json, 0, tensor);
  return tensor;
}

// Each item is a number, or a size in a string.
ir::Attribute parse_list(std::span<const Json> items, bool only_integers, const DimTable& dims) {
  ir::Attribute list;
  for (const Json& item : items) {
    if (!only_integers && (item.kind != Json::string || is_special_number(item.text))) {
      list.numbers.push_back(element(item));
      continue;
    }
    // As a number, "1/2" would silently be 0.
    if (!only_integers && std::ranges::none_of(item.text, [](unsigned char c) {
          return std::isalpha(c) != 0 || c == '_' || c > 127;
        }))
      item.must_be(R"(a number, "inf", "-inf", "nan" or an expression of dims)");
    const ir::Dim size = dims.parse(item);
    if (!size.is_fixed()) list.varying[list.numbers.size()] = size;
    list.numbers.push_back({static_cast<double>(size.constant_term()), size.constant_term()});
  }
  return list;
}

ir::Init parse_init(const Json& json, const DimTable& dims) {
  if (json.kind != Json::object) {
    const ir::Attribute number = parse_attribute(json, Rule::number, dims);
    if (!number.varying.empty()) json.must_be("a fixed number");
    return {ir::Init::constant, number.numbers[0]};
  }
  const auto finite = [](const Json& number) {
    if (number.kind != Json::number) number.must_be("a finite number");
    return number.literal.real;
  };
  const Json& type = json.required("type");
  const std::string distribution = ir::lowercase(type.name());
  if (distribution == "uniform") {
    check_keys(json, {"type", "low", "high"});
    ir::Init init{ir::Init::uniform, {finite(json.required("low"))}, finite(json.required("high"))};
    if (init.second < init.first.real) json.required("high").must_be("at least 'low'");
    return init;
  }
  if (distribution != "normal") type.must_be(R"("normal" or "uniform")");
  check_keys(json, {"type", "mean", "std"});
  const Json* mean = json.find("mean");
  const Json* deviation = json.find("std");
  if (deviation != nullptr && finite(*deviation) < 0) deviation->must_be("at least 0");
  return {
      ir::Init::normal, {mean == nullptr ? 0 : finite(*mean)}, deviation == nullptr ? 1 : finite(*deviation)};
}

}  // namespace

bool is_special_number(std::string_view text) {
  return ir::contains(std::array{"inf", "-inf", "nan"}, ir::lowercase(text));
}

ir::Attribute parse_attribute(const Json& json, Rule::Kind kind, const DimTable& dims) {
  switch (kind) {
    case Rule::integer:
    case Rule::number:
      return parse_list({&json, 1}, kind == Rule::integer, dims);
    case Rule::integers:
    case Rule::numbers:
      return parse_list(json.elements(), kind == Rule::integers, dims);
    case Rule::per_axis:
      return parse_attribute(json, json.kind == Json::array ? Rule::integers : Rule::integer, dims);
    case Rule::tensor:
      return parse_tensor(json);
    case Rule::flag:
      return {{ir::Literal::of(json.flag() ? 1 : 0)}};
    case Rule::shape:
      return parse_shape(json, 0, dims);
    case Rule::new_shape:
      return parse_shape(json, -1, dims);
    case Rule::dtype:
      if (!ir::parse_dtype(json.name())) {
        fail_at(json.place,
                "unknown dtype '{}'; use f32, f64, f16, bf16, i8, u8, i16, i32, i64, bool, c64 or c128",
                json.text);
      }
      break;
    case Rule::init:
      return {.init = parse_init(json, dims)};
    case Rule::text:
    case Rule::function:
      break;
  }
  return {.text = json.name()};
}

}  // namespace ingot::compiler
