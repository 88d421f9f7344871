#include "ir/ops/call.hpp"

#include "ir/graph/build.hpp"
#include "ir/limits.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {

const Argument& argument_rule(const Op& op, Index position) {
  return op.arguments[std::min(position, std::ssize(op.arguments) - 1)];
}

Value Call::build() {
  Value first_value;
  for (Index i = 0; i < std::ssize(arguments); ++i) {
    const Value x = arguments[i];
    const Argument& rule = argument_rule(op, i);
    const Kinds accepted = std::array{op.accepts, Kinds::integers, bools, any_kind, any_kind}[rule.use];
    if (is_narrow_float(x.dtype()) && (op.accepts & narrow_floats) == 0) {
      fail("{}, a dtype for storage that {} does not compute with; cast it to f32 first", describe(x),
           op.name);
    }
    if ((accepted & kind_of(x.dtype())) == 0) {
      fail("{} needs {} values for its argument '{}', but {}; convert it with cast", op.name,
           to_string(accepted), rule.name, describe(x));
    }
    if (rule.use != Argument::value) continue;
    if (!first_value) first_value = x;
    if (x.dtype() != first_value.dtype()) {
      fail("{} needs one dtype, but {} and {}; convert one with cast", op.name, describe(first_value),
           describe(x));
    }
  }
  const bool complex = first_value && is_complex(first_value.dtype()) && op.build_complex != nullptr;
  return complex ? op.build_complex(*this) : op.build(*this);
}

const std::vector<Literal>& Call::literals(std::string_view key) const {
  if (varies(key)) fixed_size(attributes.at(key).varying.begin()->second, fmt::format("'{}'", key));
  return attributes.at(key).numbers;
}

std::vector<Dim> Call::dims(std::string_view key) const {
  // Far beyond any axis, and safe to calculate with.
  constexpr Index far = Index{1} << 48;
  std::vector<Dim> result;
  for (const Literal& literal : attributes.at(key).numbers)
    result.emplace_back(std::clamp(literal.as(DType::i64).integer(), -far, far));
  for (const auto& [position, size] : attributes.at(key).varying) result[position] = size;
  return result;
}

std::vector<Index> Call::integers(std::string_view key) const {
  std::vector<Index> result;
  for (const Literal& literal : literals(key)) result.push_back(literal.as(DType::i64).integer());
  return result;
}

Axes Call::axes(std::string_view key) const {
  const std::vector<Index> numbers = integers(key);
  return {numbers.begin(), numbers.end()};
}

Index Call::size(std::string_view key, Index least) const {
  const Index value = integer(key);
  if (value < least || value > limits::axis) {
    fail("'{}' must be from {} to {}, but it is {}", key, least, limits::axis, value);
  }
  return value;
}

DType Call::dtype() const { return parse_dtype(text("dtype")).value_or(DType::f32); }

Index Call::axis_of(Value x) const { return checked_axis(x, integer("axis")); }

}  // namespace ingot::ir
