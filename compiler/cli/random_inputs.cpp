#include "compiler/cli/random_inputs.hpp"

#include <cmath>

#include "ir/graph/build.hpp"
#include "ir/graph/schedule.hpp"
#include "ir/ops/op.hpp"

namespace ingot::cli {
namespace {

using ir::Value;

// Whether each element of `x` is an element of one of its operands.
bool passes_elements_on(Value x) {
  using ir::Form;
  const Form form = x.form();
  return form == Form::view || form == Form::concat || form == Form::loop_part || form == Form::loop_exit ||
         x.is(ir::OpId::cast, ir::OpId::identity, ir::OpId::stop_gradient, ir::OpId::where,
              ir::OpId::checked);
}

// Carries the bounds in the checks' conditions backwards, from each node to its operands.
class Bounds {
 public:
  Bounds(const ir::Graph& graph, const ir::DimValues& dims) : ranges_(graph.size()), dims_(dims) {}

  [[nodiscard]] Range of(Value x) const { return ranges_[x.id()]; }

  void visit(Value x) {
    if (x.is(ir::OpId::checked)) assume(x.operand(0));
    const Range range = of(x);
    if (range == Range{}) return;
    if (passes_elements_on(x)) {
      for (const Value operand : x.operands()) narrow(operand, range);
    } else if (x.form() == ir::Form::gather) {
      narrow(x.operand(1), range);
    } else if (x.arity() == 2) {
      invert_arithmetic(x, range);
    }
  }

 private:
  [[nodiscard]] std::optional<double> constant_of(Value x) const {
    if (const auto number = ir::splat_of(x)) return number->as_double(x.dtype());
    while (x.form() == ir::Form::view || x.is(ir::OpId::cast)) x = x.operand(0);
    return x.is(ir::OpId::size) ? std::optional<double>(x.as<ir::attr::Size>().size.at(dims_)) : std::nullopt;
  }

  void narrow(Value x, Range range) {
    Range& own = ranges_[x.id()];
    own = {std::max(own.low, range.low), std::min(own.high, range.high)};
  }

  void assume(Value condition) {
    if (condition.arity() != 2) return;
    if (condition.is(ir::OpId::logical_and)) {
      for (const Value part : condition.operands()) assume(part);
    } else if (const auto bound = constant_of(condition.operand(1))) {
      if (condition.is(ir::OpId::ge)) narrow(condition.operand(0), {.low = *bound});
      if (condition.is(ir::OpId::ne)) narrow(condition.operand(0), {.low = *bound + 1});
      if (condition.is(ir::OpId::lt)) narrow(condition.operand(0), {.high = *bound - 1});
    }
  }

  void invert_arithmetic(Value x, Range range) {
    Value a = x.operand(0);
    Value b = x.operand(1);
    if (constant_of(a) && x.is(ir::OpId::add, ir::OpId::mul)) std::swap(a, b);
    const auto k = constant_of(b.is(ir::OpId::checked) ? b.operand(1) : b);
    if (!k) {
      if (!x.is(ir::OpId::add)) return;
      for (const Value term : {a, b}) narrow(term, {range.low / 2, range.high / 2});
    } else if (x.is(ir::OpId::add, ir::OpId::sub)) {
      const double shift = x.is(ir::OpId::add) ? -*k : *k;
      narrow(a, {range.low + shift, range.high + shift});
    } else if (x.is(ir::OpId::mul, ir::OpId::div) && *k > 0) {
      const double scale = x.is(ir::OpId::mul) ? 1 / *k : *k;
      narrow(a, {range.low * scale, range.high * scale});
    }
  }

  std::vector<Range> ranges_;
  const ir::DimValues& dims_;
};

// Negative indices mean an empty slot or a place that a positive one names too, so they are left out.
Range integers_to_draw(Range valid, DType dtype) {
  constexpr double unchecked_span = 99;
  const double low = std::ceil(valid.high >= 0 ? std::max(valid.low, 0.0) : valid.high);
  const double high = std::isinf(valid.high) ? low + unchecked_span : std::floor(valid.high);
  return {low, std::max(low, ir::Number::from_real(high, dtype).as_double(dtype))};
}

}  // namespace

std::map<std::string, Range> valid_ranges(ir::Graph graph, const ir::DimValues& dims) {
  const std::vector<bool> live = ir::ancestors(graph, ir::result_nodes(graph));
  Bounds bounds(graph, dims);
  std::map<std::string, Range> ranges;
  for (ir::NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!live[id]) continue;
    bounds.visit(graph[id]);
    if (graph[id].is(ir::OpId::argument))
      ranges[graph[id].as<ir::attr::Argument>().name] = bounds.of(graph[id]);
  }
  return ranges;
}

void add_random_inputs(const Job& job, Arguments& arguments) {
  auto ranges = valid_ranges(job.graph, arguments.dims);
  for (const ir::Declaration& input : job.inputs) {
    if (arguments.tensors.contains(input.name)) continue;
    const DType dtype = input.type.stored().dtype;
    const ir::Shape shape = ir::shape_at(input.type.stored().shape, arguments.dims);
    const Range integers =
        dtype == DType::boolean ? Range{0, 1} : integers_to_draw(ranges[input.name], dtype);
    const auto stream =
        scalar::random_bits(static_cast<std::int64_t>(job.options.seed), scalar::hash(input.name));

    ir::Tensor tensor = ir::Tensor::zeros({dtype, shape});
    for (Index i = 0; i < std::ssize(tensor.elements); ++i) {
      const auto unit = scalar::unit_interval<double>(scalar::random_bits(stream, i));
      const double whole = integers.low + std::floor(unit * (integers.high - integers.low + 1));
      tensor.elements[i] = ir::Number::from_real(ir::is_float(dtype) ? unit : whole, dtype);
    }
    arguments.tensors[input.name] = {dtype, sizes_at(shape, 1), tensor.to_bytes()};
  }
}

}  // namespace ingot::cli
