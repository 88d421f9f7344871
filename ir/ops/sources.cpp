#include <cmath>
#include <numbers>

#include "ir/limits.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value argument(Graph& graph, Role role, const std::string& name, const Type& type) {
  return graph.add(OpId::argument, {}, type, attr::Argument{role, name});
}

Value splat(Graph& graph, const Type& type, Number value) {
  return graph.add(OpId::constant, {}, type, attr::Constant{{value}});
}

Value splat(Graph& graph, const Type& type, Literal value) {
  if (!is_complex(type.dtype)) return splat(graph, type, value.as(type.dtype));
  const Value re = splat(graph, {part_of(type.dtype), type.shape}, value);
  return make_complex(re, full_like(re, 0));
}

Value full_like(Value x, double value) { return splat(x.graph(), x.type(), Literal::of(value)); }

Value size_as_value(Graph& graph, const Type& type, const Dim& size) {
  if (size.is_fixed()) return splat(graph, type, Literal{static_cast<double>(size.fixed()), size.fixed()});
  return broadcast(cast(graph.add(OpId::size, {}, {DType::i64}, attr::Size{size}), type.dtype), type.shape);
}

Value positions(Graph& graph, const Type& type) { return graph.add(OpId::positions, {}, type); }

Value indices_along(Graph& graph, const Shape& shape, Index axis) {
  const Shape line = with_size(Shape(shape.size(), 1), axis, shape[axis]);
  return broadcast(positions(graph, {DType::i32, line}), shape);
}

Value random_uniform(Value stream, const Type& type) {
  const int digits = type.dtype == DType::f32 ? 24 : 53;
  const Value bits =
      elementwise(OpId::random_bits, {stream, positions(stream.graph(), {DType::i64, type.shape})});
  Value top = binary(OpId::shift_right, bits, 64 - digits);
  if (type.dtype == DType::f32) top = cast(top, DType::i32);
  return cast(top, type.dtype) * std::ldexp(1, -digits) + 0.5;
}

std::optional<Number> splat_of(Value x) {
  x = without_views(x);
  if (!x.is(OpId::constant) || x.as<attr::Constant>().elements.size() != 1) return std::nullopt;
  return x.as<attr::Constant>().elements[0];
}

bool is_splat_of(Value x, double number) {
  const auto value = splat_of(x);
  return value && value->as_double(x.dtype()) == number;
}

namespace {

Value build_constant(Call& call) {
  const Attribute& value = call.attributes.at("value");
  const Type type{part_of(call.dtype()), value.shape};
  attr::Constant table;
  for (const Literal& literal : value.numbers) table.elements.push_back(literal.as(type.dtype));
  return cast(call.graph.add(OpId::constant, {}, type, table), call.dtype());
}

Tensor evaluate_constant(const Evaluation& e) {
  const auto& numbers = e.as<attr::Constant>().elements;
  return {e.type, numbers.size() == 1 ? std::vector(count(e.type.shape).fixed(), numbers[0]) : numbers};
}

// Refuses the sizes that an integer dtype cannot hold.
void check_fit(const Dim& size, DType dtype) {
  for (const Index end : {size.min(), size.max()})
    static_cast<void>(Literal{static_cast<double>(end), end}.as(dtype));
}

Value build_full(Call& call) {
  const Type type{call.dtype(), call.shape("shape")};
  if (!call.varies("value")) return splat(call.graph, type, call.literal("value"));
  check_fit(call.dim("value"), part_of(type.dtype));
  return cast(size_as_value(call.graph, {part_of(type.dtype), type.shape}, call.dim("value")), type.dtype);
}

Value varying_range(const Call& call) {
  const Dim start = call.dim("start");
  const Index step = call.integer("step");
  const Dim distance = (call.dim("stop") - start) * (step > 0 ? 1 : -1);
  const Shape shape{
      never_exceeds(distance, 0) ? 0 : checked_size((distance + (std::abs(step) - 1)) / std::abs(step))};
  for (const Dim& end : {start, start + (shape[0] - 1) * step}) {
    if (is_integer(call.dtype()) && shape[0].min() > 0) check_fit(end, call.dtype());
  }
  const Type wide{DType::i64, shape};
  const Value index = cast(positions(call.graph, {DType::i32, shape}), wide.dtype);
  return cast(index * size_as_value(call.graph, wide, step) + size_as_value(call.graph, wide, start),
              call.dtype());
}

Value build_arange(Call& call) {
  const DType dtype = call.dtype();
  if ((kind_of(dtype) & numbers) == 0) fail("arange gives float or integer values, not {}", name_of(dtype));
  if (call.number("step") == 0) fail("'step' must not be 0");
  if (call.varies("start") || call.varies("stop")) return varying_range(call);
  const DType wide = is_real(dtype) ? DType::f64 : DType::i64;
  const auto exact = [&](std::string_view key) -> long double {
    const Number number = call.literal(key).as(wide);
    return is_real(wide) ? static_cast<long double>(number.real()) : number.integer();
  };
  const double length =
      std::ceil(static_cast<double>(exact("stop") - exact("start")) / static_cast<double>(exact("step")));
  if (std::isnan(length) || length > limits::axis) fail("the range has more than {} elements", limits::axis);

  const Shape shape{static_cast<Index>(std::max(length, 0.0))};
  if (is_integer(dtype) && length > 0) {
    for (const long double end : {exact("start"), exact("start") + (length - 1) * exact("step")}) {
      static_cast<void>(Literal{static_cast<double>(end), static_cast<std::int64_t>(end)}.as(dtype));
    }
  }
  const auto wide_splat = [&](std::string_view key) {
    return splat(call.graph, {wide, shape}, call.literal(key));
  };
  const Value index = cast(positions(call.graph, {DType::i32, shape}), wide);
  return cast(index * wide_splat("step") + wide_splat("start"), dtype);
}

Type random_type(const Call& call) {
  if (!is_real(call.dtype())) fail("{} gives f32 or f64, not {}", call.op.name, name_of(call.dtype()));
  return {call.dtype(), call.shape("shape")};
}

// Box and Muller's transform.
Value build_randn(Call& call) {
  const Value stream = call.surroundings.random_stream();
  const auto draw = [&](double number) {
    return random_uniform(binary(OpId::random_bits, stream, number), random_type(call));
  };
  const Value radius = sqrt(log(1 - draw(0)) * -2);
  const Value angle = draw(1) * (2 * std::numbers::pi);
  return radius * cos(angle) * call.number("std") + call.number("mean");
}

Tensor integer_scalar(std::int64_t x) { return {{DType::i64}, {Number::from_integer(x, DType::i64)}}; }

}  // namespace

std::vector<Op> source_ops() {
  const Rule dtype{"dtype", Rule::dtype, R"("f32")"};
  const Rule shape{"shape", Rule::shape};
  return {
      // An input, a parameter or a piece of state.
      {.name = "argument", .node = {OpId::argument, Form::source, attr::Argument{}}},
      {.name = "constant",
       .summary = "A number, or nested lists of numbers.",
       .arguments = {},
       .attributes = {{"value", Rule::tensor}, dtype},
       .build = build_constant,
       .node = {OpId::constant, Form::source, attr::Constant{}},
       .evaluate = evaluate_constant},
      {.name = "full",
       .summary = "`value` in every element.",
       .arguments = {},
       .attributes = {shape, {"value", Rule::number}, dtype},
       .build = build_full},
      {.name = "arange",
       .summary = "From `start` up to, but without, `stop`.",
       .arguments = {},
       .attributes =
           {{"start", Rule::number, "0"}, {"stop", Rule::number}, {"step", Rule::number, "1"}, dtype},
       .build = build_arange},
      {.name = "rand",
       .summary = "Uniform random numbers in [0, 1).",
       .arguments = {},
       .attributes = {shape, dtype},
       .build = [](Call& c) { return random_uniform(c.surroundings.random_stream(), random_type(c)); }},
      {.name = "randn",
       .summary = "Normal random numbers.",
       .arguments = {},
       .attributes = {shape, {"mean", Rule::number, "0"}, {"std", Rule::number, "1"}, dtype},
       .build = build_randn},
      {.name = "training",
       .summary = "A bool scalar: false in `infer`, else true.",
       .arguments = {},
       .build = [](Call& c) { return c.graph.add(OpId::training, {}, {DType::boolean}); },
       .node = {OpId::training, Form::source}},
      {.name = "positions",
       .node = {OpId::positions, Form::source},
       .evaluate =
           [](const Evaluation& e) {
             Tensor result = Tensor::zeros(e.type);
             Index position = 0;
             for (Number& element : result.elements) element = Number::from_integer(position++, e.type.dtype);
             return result;
           }},
      {.name = "size",
       .node = {OpId::size, Form::source, attr::Size{}},
       .evaluate = [](const Evaluation& e) { return integer_scalar(e.as<attr::Size>().size.fixed()); }},
      {.name = "seed",
       .node = {OpId::seed, Form::source},
       .evaluate = [](const Evaluation& e) { return integer_scalar(e.seed); }},
      {.name = "random_bits",
       .node = {OpId::random_bits, Form::elementwise},
       .costly = true,
       .on_integers = [](Integers x) { return scalar::random_bits(x[0], x[1]); }},
  };
}

}  // namespace ingot::ir
