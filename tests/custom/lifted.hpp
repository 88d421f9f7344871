// Lifts a function over columns of numbers, and runs it in the evaluator.
#pragma once

#include "compiler/custom/lifter.hpp"
#include "ir/graph/build.hpp"
#include "ir/graph/evaluate.hpp"

namespace ingot::test {

template <class T>
DType dtype_for() {
  for (const DType dtype :
       {DType::f32, DType::f64, DType::i8, DType::u8, DType::i16, DType::i32, DType::i64}) {
    if (ir::with_element_type(dtype, [](auto zero) { return std::is_same_v<decltype(zero), T>; }))
      return dtype;
  }
  return DType::boolean;
}

class Lifted {
 public:
  template <class... T>
  Lifted(custom::Lifter& lifter, const std::string& function, const std::vector<T>&... columns)
      : arguments{add_column(columns)...}, result(lifter.lift(function, arguments)) {}

  template <class T>
  std::vector<T> evaluate(ir::Value x) {
    graph_.results = {{ir::Role::output, "", x.id()}};
    const auto column = [&](ir::Role /*role*/, const std::string& name) { return columns_[std::stoi(name)]; };
    const ir::Tensor tensor = ir::evaluate(graph_, {column})[0];
    std::vector<T> found;
    found.reserve(tensor.elements.size());
    for (const ir::Number element : tensor.elements) {
      found.push_back(ir::is_real(x.dtype()) ? static_cast<T>(element.real())
                                             : static_cast<T>(element.integer()));
    }
    return found;
  }

 private:
  template <class T>
  ir::Value add_column(const std::vector<T>& column) {
    ir::Tensor tensor{{dtype_for<T>(), {std::ssize(column)}}};
    for (const T x : column) {
      tensor.elements.push_back(std::is_floating_point_v<T> ? ir::Number::from_real(x, tensor.type.dtype)
                                                            : ir::Number::from_integer(x, tensor.type.dtype));
    }
    columns_.push_back(tensor);
    return argument(graph_, ir::Role::input, std::to_string(columns_.size() - 1), tensor.type);
  }

  ir::Graph graph_;
  std::vector<ir::Tensor> columns_;

 public:
  const ir::Values arguments;
  const ir::Value result;
};

}  // namespace ingot::test
