#include "tests/support/values.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ir/graph/text.hpp"

namespace ingot::test {

using ir::Number;
using ir::Role;
using ir::Tensor;

Data random_data(const ir::Module& module, const ir::DimValues& dims, std::int64_t seed, Index low,
                 Index high) {
  Data data{{}, dims, seed};
  for (const auto& [role, declarations] : {std::pair{Role::input, &module.inputs},
                                           {Role::param, &module.params},
                                           {Role::state, &module.state}}) {
    for (const ir::Declaration& declaration : *declarations) {
      const auto [dtype, shape] = declaration.type.stored();
      Tensor tensor = Tensor::zeros({dtype, ir::shape_at(shape, dims)});
      const std::int64_t stream = scalar::random_bits(seed, scalar::hash(declaration.name));
      for (Index i = 0; i < std::ssize(tensor.elements); ++i) {
        const Index bits = scalar::random_bits(stream, i) >> 16 & 0xFFFFFF;
        tensor.elements[i] =
            ir::is_float(dtype)
                ? Number::from_real(std::ldexp(3.0 * static_cast<double>(bits), -24) - 1.5, dtype)
                : Number::from_integer(dtype == DType::boolean ? bits % 2 : low + bits % (high - low + 1),
                                       dtype);
      }
      data.tensors[{role, declaration.name}] = tensor;
    }
  }
  return data;
}

Tensors results_of(const ir::Graph& graph, const Data& data, bool training) {
  const auto argument = [&](Role role, const std::string& name) { return data.tensors.at({role, name}); };
  const std::vector<Tensor> values = evaluate(graph, {argument, data.dims, data.seed, training});
  Tensors results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Role written = graph.results[i].role;
    const Role role = written == Role::loss ? Role::output : written == Role::update ? Role::state : written;
    const auto [place, is_new] = results.emplace(Key{role, graph.results[i].name}, values[i]);
    if (is_new || role != Role::param_grad) continue;
    Tensor& sum = place->second;
    for (Index k = 0; k < std::ssize(sum.elements); ++k)
      sum.elements[k] = Number::from_real(sum.as_double(k) + values[i].as_double(k), sum.type.dtype);
  }
  return results;
}

std::string difference(const Tensors& expected, const Tensors& actual, double tolerance) {
  for (const auto& [key, got] : actual) {
    const std::string name = fmt::format("{} '{}'", to_string(key.first), key.second);
    const auto found = expected.find(key);
    if (found == expected.end() || found->second.type.shape != got.type.shape) return name + " is unexpected";
    const Tensor& wanted = found->second;
    double largest = 0;
    for (Index i = 0; i < std::ssize(wanted.elements); ++i) {
      if (std::isfinite(wanted.as_double(i))) largest = std::max(largest, std::abs(wanted.as_double(i)));
    }
    for (Index i = 0; i < std::ssize(wanted.elements); ++i) {
      const double x = wanted.as_double(i);
      const bool agrees =
          ir::is_float(got.type.dtype)
              ? !std::isfinite(x) || std::abs(x - got.as_double(i)) <= tolerance * (1 + largest)
              : wanted.elements[i] == got.elements[i];
      if (!agrees) return fmt::format("{} has {} at {}, not {}", name, got.as_double(i), i, x);
    }
  }
  return "";
}

}  // namespace ingot::test
