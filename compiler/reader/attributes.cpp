#include "compiler/reader/syntax.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

using Rule = ir::AttributeRule;

ir::Literal integer_literal(const Json& json) {
  static_cast<void>(json.integer());
  return json.literal;
}

ir::Attribute parse_shape(const Json& json, Index least) {
  ir::Shape shape;
  if (std::ssize(json.elements()) > ir::limits::rank)
    json.must_be(fmt::format("of rank {} at most", ir::limits::rank));
  for (const Json& size : json.elements()) {
    if (size.kind == Json::string && ir::lowercase(size.text) == "batch") {
      if (!shape.empty()) fail_at(size.place, "only axis 0 may be \"batch\"; use a fixed size here");
      shape.push_back(ir::batch);
    } else if (size.kind == Json::number && size.integer() >= least && size.integer() <= ir::limits::axis) {
      shape.emplace_back(size.integer());
    } else {
      fail_at(size.place, "a size must be an integer from {} to {}, or \"batch\"", least, ir::limits::axis);
    }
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

ir::Attribute parse_list(const Json& json, ir::Literal (*parse)(const Json&)) {
  ir::Attribute list;
  for (const Json& item : json.elements()) list.numbers.push_back(parse(item));
  return list;
}

}  // namespace

ir::Attribute parse_attribute(const Json& json, Rule::Kind kind) {
  switch (kind) {
    case Rule::integer:
      return {{integer_literal(json)}};
    case Rule::integers:
      return parse_list(json, integer_literal);
    case Rule::per_axis:
      return parse_attribute(json, json.kind == Json::array ? Rule::integers : Rule::integer);
    case Rule::number:
      return {{element(json)}};
    case Rule::numbers:
      return parse_list(json, element);
    case Rule::tensor:
      return parse_tensor(json);
    case Rule::flag:
      return {{ir::Literal::of(json.flag() ? 1 : 0)}};
    case Rule::shape:
      return parse_shape(json, 0);
    case Rule::new_shape:
      return parse_shape(json, -1);
    case Rule::dtype:
      if (!ir::parse_dtype(json.name())) {
        fail_at(json.place, "unknown dtype '{}'; use f32, f64, i8, u8, i16, i32, i64, bool, c64 or c128",
                json.text);
      }
      break;
    case Rule::text:
      break;
  }
  return {.text = json.name()};
}

}  // namespace ingot::compiler
