#include "compiler/onnx/known.hpp"

namespace ingot::onnx_import {

Scalar Scalar::of(ir::Number number, DType dtype) {
  return is_float(dtype) ? Scalar{.real = number.real()} : of(number.integer());
}

ir::Number Scalar::as(DType dtype) const {
  return is_float(dtype) ? ir::Number::from_real(real, dtype) : ir::Number::from_integer(integer, dtype);
}

Scalar element(const Tensor& tensor, Index position) {
  return ir::with_element_type(tensor.dtype, [&]<class T>(T /*zero*/) {
    const T x = tensor.values<T>()[position];
    if constexpr (std::is_integral_v<T>) {
      return Scalar::of(Index{x});
    } else {
      return Scalar{.real = scalar::cast<double>(x)};
    }
  });
}

Known elements_of(const Tensor& tensor) {
  Known elements(product(tensor.shape));
  for (Index position = 0; position < std::ssize(elements); ++position)
    elements[position] = element(tensor, position);
  return elements;
}

Tensor tensor_of(DType dtype, const Ints& sizes, const Known& elements) {
  Tensor tensor{dtype, sizes, std::vector<std::byte>(elements.size() * size_of(dtype))};
  ir::with_element_type(dtype, [&]<class T>(T /*zero*/) {
    std::ranges::transform(elements, tensor.values<T>().begin(), [](const Scalar& x) {
      return std::is_integral_v<T> ? scalar::cast<T>(x.integer) : scalar::cast<T>(x.real);
    });
  });
  return tensor;
}

bool follows_from_dims(const Known& elements) {
  return std::ranges::any_of(elements, [](const Scalar& x) { return x.varying.has_value(); });
}

}  // namespace ingot::onnx_import
